"""The version of both distributions: the whole product, and the light one that students install."""

VERSION = "0.3.0"
