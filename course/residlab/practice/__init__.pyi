from .session import Practice as Practice
from .session import practice as practice
from .topics import TOPICS as TOPICS
