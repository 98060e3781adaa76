from .game import Trainer as Trainer
from .game import train as train
