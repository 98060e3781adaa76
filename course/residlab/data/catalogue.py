"""What each data set holds, where it comes from, and the order of its categories."""

from dataclasses import dataclass

_MASS = "R package MASS (Venables and Ripley), GPL-2 or GPL-3"
_LME4 = "R package lme4 (Bates, Mächler, Bolker and Walker), GPL-2 or later"
SORTED = None


@dataclass(frozen=True)
class DataSet:
    """A data set's description. The first of a category's levels is a model's baseline."""

    summary: str
    columns: str
    categories: dict[str, str | None]  # levels between spaces, or SORTED
    citation: str
    licence: str
    changes: str = "none"

    def _repr_markdown_(self) -> str:
        return (
            f"{self.summary}\n\n**Columns.** {self.columns}\n\n"
            f"**Source.** {self.citation} Taken from the {self.licence}. Changes: {self.changes}."
        )


CATALOGUE = {
    "horse_kicks": DataSet(
        "Soldiers killed by a horse's kick in 14 Prussian army corps, 1875 to 1894 (280 rows).",
        "`deaths` in one `corps` (G is the Guard) during one `year`.",
        {"corps": "G I II III IV V VI VII VIII IX X XI XIV XV"},
        "Bortkiewicz (1898), *Das Gesetz der kleinen Zahlen*, Teubner.",
        "R package vcd (Meyer, Zeileis and Hornik), GPL-2",
        "the column `fisher` of `VonBort` is dropped",
    ),
    "biochemists": DataSet(
        "Articles by 915 doctoral students in biochemistry, in the last three years of their PhD.",
        "`art` is the student's articles and `ment` the mentor's; `fem` is the student's sex, "
        "`mar` whether married, `kid5` children under six, and `phd` the department's prestige.",
        {"fem": "Men Women", "mar": "Single Married"},
        "Long (1990), The origins of sex differences in science, *Social Forces* 68, 1297–1316.",
        "R package pscl (Jackman), GPL-2",
    ),
    "insurance": DataSet(
        "Car insurance claims in the third quarter of 1973, for 64 groups of policyholders.",
        "`Claims` made by `Holders` policyholders, by `District`, engine size (`Group`) and `Age`.",
        {"District": SORTED, "Group": "<1l 1-1.5l 1.5-2l >2l", "Age": "<25 25-29 30-35 >35"},
        "Baxter, Coutts and Ross (1980), Applications of linear models in motor insurance, "
        "*Proceedings of the 21st International Congress of Actuaries*, 11–29.",
        _MASS,
        "ordered factors are plain categories",
    ),
    "birthwt": DataSet(
        "189 births at Baystate Medical Center, Massachusetts, in 1986.",
        "`low` is 1 when the birth weight `bwt` is under 2,500 g. Of the mother: `age`, weight in "
        "pounds (`lwt`), `race`, `smoke`, earlier premature labours (`ptl`), hypertension (`ht`), "
        "uterine irritability (`ui`) and first-trimester visits to a doctor (`ftv`).",
        {"race": "white black other"},
        "Hosmer and Lemeshow (1989), *Applied Logistic Regression*, Wiley.",
        _MASS,
        "`race` is labelled",
    ),
    "menarche": DataSet(
        "3,918 Warsaw girls in 1965, in 25 age groups.",
        "Of `Total` girls whose average age is `Age`, `Menarche` had reached menarche.",
        {},
        "Milicer and Szczotka (1966), Age at menarche in Warsaw girls in 1965, "
        "*Human Biology* 38, 199–203.",
        _MASS,
    ),
    "quine": DataSet(
        "Absence from school in one year, for 146 children in Walgett, New South Wales.",
        "`Days` absent, by `Eth` (Aboriginal or not), `Sex`, school form (`Age`) and `Lrn` "
        "(average or slow learner).",
        {"Eth": SORTED, "Sex": SORTED, "Age": SORTED, "Lrn": SORTED},
        "S. Quine, quoted in Aitkin (1978), The analysis of unbalanced cross classifications, "
        "*Journal of the Royal Statistical Society A* 141, 195–223.",
        _MASS,
    ),
    "epil": DataSet(
        "Epileptic seizures of 59 patients in a trial of progabide, over four fortnights.",
        "`y` seizures of a `subject` in a `period`; the treatment `trt`; `base` seizures in the "
        "eight weeks before it; `age`; their centred logarithms `lbase` and `lage`; `V4`, which "
        "is 1 in the last period; and the centred period `visit`.",
        {"trt": "placebo progabide", "subject": SORTED},
        "Thall and Vail (1990), Some covariance models for longitudinal count data with "
        "over-dispersion, *Biometrics* 46, 657–671.",
        _MASS,
        "`visit = (period - 2.5) / 5` is added",
    ),
    "cbpp": DataSet(
        "A lung disease of cattle in 15 Ethiopian herds, over four periods (56 rows).",
        "`incidence` new cases among the `size` animals of a `herd` in a `period`.",
        {"herd": SORTED, "period": SORTED},
        "Lesnoff et al. (2004), Within-herd spread of contagious bovine pleuropneumonia in "
        "Ethiopian highlands, *Preventive Veterinary Medicine* 64, 27–40.",
        _LME4,
    ),
    "grouseticks": DataSet(
        "Ticks on the heads of 403 red grouse chicks in Scotland, 1995 to 1997.",
        "`TICKS` on chick `INDEX` of a `BROOD` at a `LOCATION` in a `YEAR`; `HEIGHT` above the "
        "sea in metres, and `height100`, the same centred and in hundreds of metres.",
        {"YEAR": SORTED, "LOCATION": SORTED, "BROOD": SORTED, "INDEX": SORTED},
        "Elston, Moss, Boulinier, Arrowsmith and Lambin (2001), Analysis of aggregation, a worked "
        "example: numbers of ticks on red grouse chicks, *Parasitology* 122, 563–569.",
        _LME4,
        "`height100 = cHEIGHT / 100` replaces `cHEIGHT`",
    ),
    "bacteria": DataSet(
        "220 tests for *H. influenzae* in 50 children with ear infections, in northern Australia.",
        "`present` is 1 when child `ID` carried it in `week`; the treatment `trt` (drug+ is the "
        "drug with high compliance); `late` is 1 after week 2.",
        {"trt": "placebo drug drug+", "ID": SORTED},
        "A. Leach, via J. McBroom; Menzies School of Health Research, 1999–2000 Annual Report, 20.",
        _MASS,
        "`present` and `late` are derived, and unused columns are dropped",
    ),
}
