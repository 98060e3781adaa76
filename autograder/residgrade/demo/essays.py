"""Simulated answers to the written question of `counts`, of varied quality."""

import random

# For each point of the marking note, in its order: ways to make it, and ways to miss it.
POINTS = [
    (
        [
            "The lower edge is the zeros: a count of 0 has Pearson residual $-\\sqrt{\\mu}$.",
            "Counts cannot be negative, so the lowest possible residual is the one for $y = 0$.",
            "Every point on that curve is a zero, and nothing can be lower than a zero.",
            "The curve along the bottom is $(0-\\mu)/\\sqrt{\\mu}$, which is where the zeros lie.",
        ],
        [
            "The curve at the bottom comes from the log link.",
            "The edge shows that the variance grows with the mean.",
            "The bottom is curved because the model is not linear.",
        ],
    ),
    (
        [
            "A Poisson count has no largest value, so nothing stops the points above.",
            "There is no edge on top since a count can be as large as it likes.",
            "Upwards there is no limit, because any whole number is possible.",
        ],
        [
            "The top has no edge because of a few outliers.",
            "With more data the top would curve too.",
        ],
    ),
    (
        [
            "I would doubt the model if the average residual drifted from zero as $\\mu$ grows.",
            "What would worry me is a trend in the residuals' mean, beyond what simulations show.",
            "A smoother that bends away from 0 along a predictor would be real evidence.",
        ],
        [
            "I would doubt the model if the residuals were not normal.",
            "The model would be wrong if any residual were above 2.",
            "So the model is fine.",
        ],
    ),
]
COPIED = (
    "The flor happens becuase you cant catch fewer than no fish, like my uncle always says. Its "
    "basicly a wall that the dots bump into, wheras the sky is the limit going up, so I would only "
    "panic if the dots wandered of sideways."
)
GIVING_UP = ["I ran out of time.", "?", "The model is not wrong."]


def essay(skill: float, chance: random.Random) -> str:
    if chance.random() > 0.8 + skill / 5:
        return chance.choice(GIVING_UP)
    sentences = [
        chance.choice(right if chance.random() < skill else [*wrong, ""]) for right, wrong in POINTS
    ]
    return " ".join(filter(None, sentences)) or GIVING_UP[0]


def points_made(text: str) -> list[bool]:
    return [any(sentence in text for sentence in right) for right, _ in POINTS]
