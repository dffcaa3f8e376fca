# Table 10.1, separation: true need is known and care is assistive, so compare error rates.
data: ../sample_data/sospital.csv
protected:
  race: {privileged: [White]}
label: {column: high_need, favorable: [1]}
score: {column: risk, top: 0.2, higher_is: favorable}
worldview: WYSIWYG
favorable_label_type: assistive
rationale: The label is true need, which only synthetic data can give.
features:
  include: [age, provider, outpatient_visits, prescriptions, pain_codes, inpatient_nights,
            emergency_visits]
