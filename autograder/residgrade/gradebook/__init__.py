"""Where each student stands, as read from the gradebook."""
