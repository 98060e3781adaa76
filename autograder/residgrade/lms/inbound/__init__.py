"""From an LMS's download to ``submitted/``.

``importing`` lists the ``archive``, reads whose files the ``download`` holds, and gives each
attempt its ``layout``.
"""
