# For loans.csv, once `fairaudit proxy` has added its six probabilities.
preset: lending
protected:
  race: {privileged: [White]}
  sex: {privileged: [Male]}
prediction: {column: approved, favorable: [1]}
label: {column: repaid, favorable: [1]}
features:
  exclude: [apr]  # It is set after the decision.
