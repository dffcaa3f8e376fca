# Table 10.1, independence: cost is a biased measure of need, so compare selection rates.
data: ../sample_data/sospital.csv
protected:
  race: {privileged: [White], population: {Black: 0.35, White: 0.65}}
label: {column: high_cost, favorable: [1]}
prediction: {column: enrolled, favorable: [1]}
score: {column: risk, higher_is: favorable}
construct: {column: need}
worldview: WAE
favorable_label_type: assistive
rationale: Cost understates need where access to care is unequal.
features:
  include: [provider, outpatient_visits, prescriptions, pain_codes, inpatient_nights,
            emergency_visits]
