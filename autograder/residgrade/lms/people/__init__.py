"""Who is in the class, and whose each submission is. The modules, in the order that they act:

``enrolment``  a sheet's rows become students on the roster
``listings``   a worksheet's groups and due dates are tied to submitters
``matching``   each submitter is matched to a student, or to a doubt
``ownership``  each submitter's work goes to that student, unless it would displace other work
``register``   holds the roster, the histories and the gradebook while this happens
"""
