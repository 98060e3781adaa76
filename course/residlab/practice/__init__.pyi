from .sections import practice_line as practice_line
from .topics import TOPICS as TOPICS
from .view import Practice as Practice
from .view import practice as practice
