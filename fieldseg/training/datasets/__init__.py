"""Reading labelled pictures in the forms that users have."""

from fieldseg.training.datasets.batch import Problems, load_each
from fieldseg.training.datasets.classes import Classes
from fieldseg.training.datasets.detect import open_dataset

__all__ = ["Classes", "Problems", "load_each", "open_dataset"]
