# Synthetic people.
data: people.csv
protected:
  group: {privileged: [A]}
label: {column: label, favorable: [1]}
prediction: {column: hired, favorable: [1]}
score: {column: skill, higher_is: favorable}
strata: [area]
worldview: WYSIWYG
favorable_label_type: assistive
gate:
  rules: {four_fifths: 0.8, average_absolute_odds_difference: {bound: 0.1, evidence: significant}}
mitigate: {intervene: [pre, in, post], protected_in_deployment: false, model: logistic, seed: 0}
