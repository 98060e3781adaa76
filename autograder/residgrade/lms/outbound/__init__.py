"""From the gradebook to an LMS's sheet and feedback archive."""
