"""Published selection tables: group, selected, people, and the rate and ratio as printed.

eeoc_basic: EEOC technical assistance on algorithmic selection, 18 May 2023.
eeoc_exactly_80, eeoc_flip_one: Uniform Guidelines Questions and Answers, 1979. The first gives
    only rates, here scaled to 100 people; the second's counts are unconfirmed.
ll144: the examples in 6 RCNY 5-301 (2023).
ricci: Ricci v. DeStefano, 557 U.S. 557 (2009).
teal: Connecticut v. Teal, 457 U.S. 440 (1982); counts unconfirmed.
BERKELEY: Bickel, Hammel and O'Connell, Science 187 (1975), as in R's UCBAdmissions.
"""

SELECTIONS = {
    "eeoc_basic race": [
        ("White", 48, 80, "0.60", ""),
        ("Black", 12, 40, "0.30", "0.50"),
    ],
    "eeoc_exactly_80 race": [
        ("White", 60, 100, "0.60", ""),
        ("American Indian", 45, 100, "0.45", "0.75"),
        ("Hispanic", 48, 100, "0.48", "0.80"),
        ("Black", 51, 100, "0.51", "0.85"),
    ],
    "eeoc_flip_one sex": [
        ("Male", 3, 20, "0.15", ""),
        ("Female", 1, 10, "0.10", "0.667"),
    ],
    "ll144_selection sex": [
        ("Male", 667, 1390, "0.48", "1.00"),
        ("Female", 555, 1181, "0.47", "0.979"),
    ],
    "ll144_selection race": [
        ("Hispanic or Latino", 204, 408, "", "0.97"),
        ("White", 412, 797, "", "1.00"),
        ("Black or African American", 170, 390, "", "0.84"),
        ("Native Hawaiian or Pacific Islander", 52, 119, "", "0.85"),
        ("Asian", 302, 616, "", "0.95"),
        ("Native American or Alaska Native", 18, 41, "", "0.85"),
        ("Two or More Races", 96, 213, "", "0.87"),
    ],
    "ll144_selection intersectional": [
        ("Male & Hispanic or Latino", 90, 205, "", "0.841"),
        ("Male & White", 215, 412, "", "1.000"),
        ("Male & Black or African American", 95, 226, "", "0.806"),
        ("Male & Native Hawaiian or Pacific Islander", 37, 87, "", "0.815"),
        ("Male & Asian", 167, 321, "", "0.997"),
        ("Male & Native American or Alaska Native", 11, 24, "", "0.878"),
        ("Male & Two or More Races", 52, 115, "", "0.866"),
        ("Female & Hispanic or Latino", 82, 190, "", "0.827"),
        ("Female & White", 197, 385, "", "0.981"),
        ("Female & Black or African American", 75, 164, "", "0.876"),
        ("Female & Native Hawaiian or Pacific Islander", 15, 32, "", "0.898"),
        ("Female & Asian", 135, 295, "", "0.877"),
        ("Female & Native American or Alaska Native", 7, 17, "", "0.789"),
        ("Female & Two or More Races", 44, 98, "", "0.860"),
    ],
    "ll144_scoring sex": [
        ("Male", 50, 92, "0.543", "1.00"),
        ("Female", 34, 76, "0.447", "0.82"),
    ],
    "ll144_scoring race": [
        ("Hispanic or Latino", 18, 28, "", "1.00"),
        ("White", 15, 40, "", "0.58"),
        ("Black or African American", 16, 32, "", "0.78"),
        ("Native Hawaiian or Pacific Islander", 5, 8, "", "0.97"),
        ("Asian", 10, 24, "", "0.65"),
        ("Native American or Alaska Native", 10, 16, "", "0.97"),
        ("Two or More Races", 10, 20, "", "0.78"),
    ],
    "ll144_scoring intersectional": [
        ("Male & Hispanic or Latino", 12, 16, "", "1.00"),
        ("Male & White", 7, 20, "", "0.47"),
        ("Male & Black or African American", 10, 20, "", "0.67"),
        ("Male & Native Hawaiian or Pacific Islander", 3, 4, "", "1.00"),
        ("Male & Asian", 7, 12, "", "0.78"),
        ("Male & Native American or Alaska Native", 5, 8, "", "0.83"),
        ("Male & Two or More Races", 6, 12, "", "0.67"),
        ("Female & Hispanic or Latino", 6, 12, "", "0.67"),
        ("Female & White", 8, 20, "", "0.53"),
        ("Female & Black or African American", 6, 12, "", "0.67"),
        ("Female & Native Hawaiian or Pacific Islander", 2, 4, "", "0.67"),
        ("Female & Asian", 3, 12, "", "0.33"),
        ("Female & Native American or Alaska Native", 5, 8, "", "0.83"),
        ("Female & Two or More Races", 4, 8, "", "0.67"),
    ],
    "ricci lieutenant": [
        ("White", 25, 43, "0.58", ""),
        ("Black", 6, 19, "0.32", ""),
        ("Hispanic", 3, 15, "0.20", ""),
    ],
    "ricci captain": [
        ("White", 16, 25, "0.64", ""),
        ("Black", 3, 8, "0.38", ""),
        ("Hispanic", 3, 8, "0.38", ""),
    ],
    "teal exam": [
        ("White", 206, 259, "", ""),
        ("Black", 26, 48, "0.54", "0.68"),
    ],
    "teal promoted": [
        ("White", 35, 259, "0.135", ""),
        ("Black", 11, 48, "0.229", ""),
    ],
}

# Admitted and applied: men, then women.
BERKELEY = {
    "A": ((512, 825), (89, 108)),
    "B": ((353, 560), (17, 25)),
    "C": ((120, 325), (202, 593)),
    "D": ((138, 417), (131, 375)),
    "E": ((53, 191), (94, 393)),
    "F": ((22, 373), (24, 341)),
}
