"""Simulated students who write in their own ways, and others who copy and disguise it.

An honest student picks each phrase and each method from the same lists as everyone, the first ones
far more often, so honest work overlaps a great deal. Each has habits too: names, comments, ways to
look at a result, and words that they misspell.
"""

import random
import re

import numpy as np

from residgrade.gradebook.results import QuestionResult
from residgrade.marking.likeness.tokens import WrittenCell
from residlab.questions import Numbers

# In a pattern, {a|b} is a choice, and NAME is the student's own name for something.
TASKS = [
    "{NAME1 = np.array([0, 1, 2, 4])|NAME1 = np.asarray([0, 1, 2, 4], dtype=float)|NAME1 = pd.Series([0, 1, 2, 4])}\n{NAME2 = 2|NAME2 = 2.0|NAME2 = np.full(4, 2)|NAME2 = np.ones(len(NAME1)) * 2}\n{ANSWER = (NAME1 - NAME2) / ROOT(NAME2)|NAME3 = NAME1 - NAME2\nANSWER = NAME3 / ROOT(NAME2)|ANSWER = rl.residuals(NAME1, NAME2{|, kind=\"pearson\"})|ANSWER = [(NAME3 - 2) / ROOT(2) for NAME3 in NAME1]|ANSWER = []\nfor NAME3 in NAME1:\n    ANSWER.append((NAME3 - 2) / ROOT(2))}",
    "def ANSWER(NAME1, NAME2):\n    {if NAME1 == 0:\n        return -ROOT(2 * NAME2)\n    NAME3 = NAME1 * LOG(NAME1 / NAME2)|NAME3 = NAME1 * LOG(NAME1 / NAME2) if NAME1 {> 0|!= 0|>= 1} else {0|0.0}|NAME3 = 0\n    if NAME1 > 0:\n        NAME3 = NAME1 * (LOG(NAME1) - LOG(NAME2))|NAME3 = special.xlogy(NAME1, NAME1 / NAME2)}\n    NAME4 = {2 * (NAME3 - (NAME1 - NAME2))|2 * (NAME3 - NAME1 + NAME2)|2 * NAME3 - 2 * (NAME1 - NAME2)|(NAME3 + NAME2 - NAME1) * 2}\n    {return np.sign(NAME1 - NAME2) * ROOT(NAME4)|return ROOT(NAME4) * np.sign(NAME1 - NAME2)|if NAME1 < NAME2:\n        return -ROOT(NAME4)\n    return ROOT(NAME4)|return math.copysign(ROOT({NAME4|max(NAME4, 0)|abs(NAME4)}), NAME1 - NAME2)}",
    "NAME1 = {rl.fit(\"newts ~ shade\", ponds)|rl.fit(\"newts ~ shade\", data=ponds)|rl.fit(\"newts ~ shade\", ponds, family=\"poisson\")|smf.poisson(\"newts ~ shade\", ponds).fit()}\nNAME2 = {NAME1.mean()|NAME1.predict()|NAME1.predict(ponds)|np.array(NAME1.mean())}\n{ANSWER = np.exp(-NAME2).sum()|ANSWER = np.sum(np.exp(-NAME2))|NAME3 = np.exp(-NAME2)\nANSWER = {NAME3.sum()|sum(NAME3)|NAME3.mean() * len(ponds)}|ANSWER = stats.poisson.pmf(0, NAME2).sum()|ANSWER = 0\nfor NAME3 in NAME2:\n    ANSWER += math.exp(-NAME3)}",
    "NAME1, ANSWER = plt.subplots({|figsize=({8|6|10|7}, {5|4|6})})\nNAME2 = (counts - means) / ROOT(means)\nANSWER.{scatter(means, NAME2{|, s={10|5|12|20}}{|, alpha={0.5|0.6|0.7|0.3}})|plot(means, NAME2, \"{o|.|k.}\")}\n{|ANSWER.axhline(0{|, color=\"{black|grey|red}\"}{|, linestyle=\"--\"})\n}{ANSWER.plot(means, -ROOT(means){|, color=\"{red|grey|orange}\"}{|, label=\"floor\"})|NAME3 = np.linspace({0|0.1|means.min()}, means.max(), {100|200|50})\nANSWER.plot(NAME3, -ROOT(NAME3))}\n{ANSWER.set_xlabel(\"{fitted mean|Fitted mean|mu|Fitted}\")\nANSWER.set_ylabel(\"{Pearson residual|residual|Residuals}\")|ANSWER.set(xlabel=\"mean\", ylabel=\"residual\")}{|\nplt.show()|\nANSWER.legend()}",
    "NAME1 = {model.residuals()|model.residuals(\"pearson\")|model.residuals(kind=\"pearson\")|(model.y - model.mean()) / ROOT(model.mean())}\n{NAME2 = len(NAME1) - {2|len(model.coefficients)}|NAME2 = model.df_residual|NAME3 = NAME1.shape[0]\nNAME2 = NAME3 - 2}\nANSWER = {np.sum(NAME1 ** 2)|(NAME1 ** 2).sum()|sum(NAME1 * NAME1)|np.square(NAME1).sum()|NAME1 @ NAME1} / NAME2",
    "{NAME1 = roads.assign(r=model.residuals())|NAME1 = roads.copy()\nNAME1[\"{resid|r|res|pearson}\"] = model.residuals()}\n{NAME2 = pd.qcut(NAME1.km, {4|5|3|10})|NAME2 = NAME1[\"km\"] > NAME1[\"km\"].{median|mean}()|NAME2 = pd.cut(np.log(NAME1.km), {4|5|6})}\nANSWER = NAME1.groupby(NAME2{|, observed=True}).{mean()|agg(\"mean\")|mean(numeric_only=True)}{|.round({2|3})|.reset_index()}",
]  # fmt: skip
SENTENCES = [
    "{The lower edge|The lower boundary|The bottom curve|The floor|The lowest band|That sharp edge at the bottom|The line of points underneath} {comes from|is made of|is caused by|is due to|corresponds to|is just|traces out} {the zeros|the zero counts|all the observations with a count of zero|sites where nothing was seen|the cases where y is 0}",
    "{A count|Counts|The response|A Poisson variable|The number of events} {cannot be negative|can't go below zero|is never less than zero|is bounded below by zero|has a minimum of nothing at all}{, so|, which means|, and therefore|, hence| and that is why} {the residual|a Pearson residual|each residual|the smallest possible value} {is at least|cannot be lower than|is bounded by|stops at|never drops under} {minus the square root of the mean|minus root mu|the negative root of the fitted value}",
    "{There is no upper limit|There is no largest count|Counts can be as large as you like|On the other side nothing stops them|Large values are always possible}{, so|, thus|, which is why|, meaning that} {there is no edge above|the top is ragged|the plot looks skewed|we see no ceiling|the points thin out gradually upwards}",
    "{The bands|The stripes|The curved lines|These parallel curves|The streaks in the picture} {appear|show up|are there|arise|happen} {because|since|as|simply because|only because} {counts are whole numbers|the data are discrete|y only takes integer values|each one belongs to a single count|you cannot observe half an animal}",
    "{This|That|The pattern|None of this|What we see} {is expected|is normal|is what we should see|would also happen|is perfectly fine|is no surprise} {under a correct model|even if the model is right|for Poisson data|when the means are small|with a well specified fit}",
    "{I would|We should|One should|You would|An analyst might} {doubt the model|worry|be concerned|reject the fit|start to suspect something|look again} {if|only if|when|in case} {the average residual drifted away from zero|there was a trend|the spread grew with the mean|the variance was much larger than one|many points fell outside the envelope|there were far too many zeros}",
    "{The dispersion|The estimated dispersion|The Pearson statistic over its degrees of freedom|The ratio|Phi} {is|is about|comes out at|is roughly|equals} {well above one|close to one|more than double what it should be|only slightly high}{, so|, which suggests that|, indicating that|, and I think} {the data are overdispersed|a negative binomial would be better|the standard errors are too small|the Poisson assumption holds|some variable is missing}",
]  # fmt: skip
OPENINGS = "{||||Also, |In other words, |So |Basically |However, |I think |As we saw in the lesson, |Looking at the plot, |Note that |In my opinion }"  # fmt: skip
COMMENTS = "{compute|calculate|get|find|work out|now do|first we need|check} {the residuals|the answer|the fitted values|it by hand|the mean|each term|the sum} {||using the formula|from the lesson|for every row|step by step|like in class|again}"  # fmt: skip
LOOKS = "{||\nANSWER|\nprint(ANSWER)|\nprint(\"{answer|result|value}:\", ANSWER)|\nprint(np.round(ANSWER, {3|2|4}))|\ndisplay(ANSWER)}"  # fmt: skip
HINT = "# From the forum: if the kernel hangs, restart it and run everything from the very top again\nimport warnings\nwarnings.filterwarnings(\"ignore\", category=RuntimeWarning, module=\"numpy\")"  # fmt: skip
NAMES = [
    "y",
    "mu",
    "r",
    "res",
    "resid",
    "m",
    "fit",
    "obs",
    "counts_",
    "vals",
    "x",
    "tmp",
    "a",
    "b",
    "d",
    "n",
    "lam",
    "e",
    "out",
    "z",
    "data",
    "df",
    "term",
    "k",
    "w",
]
FILLERS = ["really", "actually", "just", "quite", "clearly", "obviously", "here", "still", "even", "probably", "kind_of", "definitely", "pretty", "always"]  # fmt: skip
SYNONYMS = {"the": "this", "because": "as", "so": "thus", "is": "seems", "if": "when", "zero": "0"}
_INNERMOST = re.compile(r"\{([^{}]*)\}")


def choose(pattern, chance):
    """Settle each choice. The nth option is taken 1/n as often as the first."""

    def pick(match):
        options = match[1].split("|")
        return chance.choices(options, [1 / n for n in range(1, len(options) + 1)])[0]

    while _INNERMOST.search(pattern):
        pattern = _INNERMOST.sub(pick, pattern)
    return pattern


def cells(*sources):
    """Cells from pairs of a type and a source."""
    return [WrittenCell("hw.ipynb", at, *one) for at, one in enumerate(sources, 1)]


def released():
    prompts = [("code", f"# Set answer_{task} here.") for task in range(len(TASKS))]
    return cells(("markdown", "Explain the lower edge and the bands in the plot."), *prompts)


def honest(chance):
    """One student's cells, as pairs of a type and a source."""
    root = choose("{np.sqrt|math.sqrt|sqrt}", chance)
    log, look = choose("{np.log|math.log}", chance), choose(LOOKS, chance)
    comments, sloppiness = chance.betavariate(1, 2), chance.betavariate(1, 30)
    work = [("code", HINT)] * (chance.random() < 0.3)
    for task, pattern in enumerate(TASKS):
        code = choose(pattern, chance) + look
        for place, name in enumerate(chance.sample(NAMES, 4), 1):
            code = code.replace(f"NAME{place}", name)
        code = code.replace("ANSWER", f"answer_{task}").replace("ROOT", root).replace("LOG", log)
        lines = [
            f"{line}  # {choose(COMMENTS, chance)}" if chance.random() < comments / 2 else line
            for line in code.split("\n")
        ]
        if chance.random() < 0.95:
            work.append(("code", "\n".join([f"# Set answer_{task} here.", *lines])))
    for topics in (SENTENCES[:5], SENTENCES[4:]):
        said = [one for one in topics if chance.random() < 0.75] or topics[:1]
        text = " ".join(choose(f"{OPENINGS}{sentence}.", chance) for sentence in said)
        work.append(("markdown", _typed(text, sloppiness, chance)))
    return work


def _typed(text, sloppiness, chance):
    """With the writer's slips, and a word put in here and there."""
    words = []
    for word in text.split():
        if len(word) > 3 and chance.random() < sloppiness:
            at = chance.randrange(1, len(word) - 2) if len(word) > 4 else 1
            word = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        words += [chance.choice(FILLERS).replace("_", " ")] * (chance.random() < 0.04) + [word]
    return " ".join(words)


def renamed_and_reordered(work, chance):
    """Every variable renamed, the spacing and quotation marks changed, and the cells shuffled."""
    own = re.compile(rf"(?<![.\w\"])({'|'.join(NAMES)})(?![\w(=\"])")

    def disguised(line):
        code, mark, comment = line.partition("#")
        code = own.sub(lambda name: f"my_{NAMES.index(name[0])}", code)
        return re.sub(r" ([-+*/]) ", r"\1", code).replace('"', "'") + mark + comment

    copy = [
        (kind, "\n".join(map(disguised, source.split("\n"))) if kind == "code" else source)
        for kind, source in work
    ]
    return chance.sample(copy, len(copy))


def also_reworded(work, chance):
    """And the comments gone, the sentences shuffled, and one word in eight changed or dropped."""

    def reworded(text):
        sentences = text.removesuffix(".").split(". ")
        words = ". ".join(chance.sample(sentences, len(sentences))).split()
        return " ".join(
            SYNONYMS.get(word, "") if chance.random() < 1 / 8 else word for word in words
        )

    return [
        (kind, re.sub(r"  #.*", "", source) if kind == "code" else reworded(source))
        for kind, source in renamed_and_reordered(work, chance)
    ]


def only(kind):
    def copy(work, chance):
        taken = [cell for cell in renamed_and_reordered(work, chance) if cell[0] == kind]
        return taken + [cell for cell in honest(chance) if cell[0] != kind]

    return copy


def simulated_class(size, seed, disguise=renamed_and_reordered, copies=None, ring=2):
    """Each student's cells, and the pairs who truly share work. One in twenty is copied."""
    chance = random.Random(seed)
    copies = max(size // 20, 1) if copies is None else copies
    work = [honest(chance) for _ in range(size - copies * (ring - 1))]
    names, pairs = [f"simulated-{n:04}" for n in range(size)], set()
    for original in range(copies):
        members = [original, *range(len(work), len(work) + ring - 1)]
        work += [disguise(work[original], chance) for _ in members[1:]]
        pairs |= {(names[a], names[b]) for a in members for b in members if a < b}
    return {name: cells(*own) for name, own in zip(names, work, strict=True)}, pairs


def simulated_answers(keys, secret, size, seed, share_copied=1.0):
    """Numeric answers to personal homework, by student and question, and who took whose.

    A quarter of honest answers are wrong in ways that no key knows. One student in twenty takes
    over another's numbers, wrong ones too, for this share of the questions.
    """
    chance, names = random.Random(seed), [f"simulated-{seed}-{n:04}" for n in range(size)]
    slips = [
        lambda right: right * chance.uniform(0.5, 2),
        lambda right: right + chance.choice([-1, 1, 2]),
        lambda right: np.round(right * chance.uniform(0.7, 1.3), 1),
        lambda right: right * np.array([chance.gauss(1, 0.1) for _ in right]),
    ]
    own = {
        name: {q: key for q, key in keys.keys_for(secret, name).items() if isinstance(key, Numbers)}
        for name in names
    }
    given = {
        name: {
            q: chance.choice(slips)(key.values) if chance.random() < 0.25 else key.values
            for q, key in own[name].items()
        }
        for name in names
    }
    sources = dict(zip(names[: max(size // 20, 1)], reversed(names), strict=False))
    for name, source in sources.items():
        given[name] |= {q: it for q, it in given[source].items() if chance.random() < share_copied}

    def result(name, question):
        judgement = own[name][question].compare(given[name][question])
        return QuestionResult(
            "hw", question, 1, judgement.score, mistake=judgement.mistake, answer=judgement.answer
        )

    return {name: {q: result(name, q) for q in own[name]} for name in names}, sources
