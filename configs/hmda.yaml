# The US Home Mortgage Disclosure Act loan register. Name the file on the command line.
protected:
  derived_race: {privileged: [White], unknown: [Race Not Available, Free Form Text Only]}
  derived_ethnicity:
    privileged: [Not Hispanic or Latino]
    unknown: [Ethnicity Not Available, Free Form Text Only]
  derived_sex: {privileged: [Male], unknown: [Sex Not Available]}
# 1 originated, 2 approved but not taken, 3 denied. The other codes are withdrawn, incomplete or
# purchased loans, and preapprovals.
keep: {action_taken: [1, 2, 3]}
prediction: {column: action_taken, unfavorable: [3]}
# Lending audits compare with a named control group.
gate: {reference: privileged}
