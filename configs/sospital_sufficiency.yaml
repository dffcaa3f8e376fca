# Table 10.1, sufficiency: suppose that the same score flagged members for a claims review.
# Being spared is non-punitive, so a flag must mean the same in every group.
data: ../sample_data/sospital.csv
protected:
  race: {privileged: [White]}
label: {column: high_cost, favorable: [0]}
score: {column: risk, threshold: 0.5, higher_is: unfavorable}
worldview: WYSIWYG
favorable_label_type: non-punitive
rationale: A claims review is about cost itself, and cost is recorded faithfully.
gate:
  # Base rates differ, so equal selection rates and equal predictive values cannot both hold.
  rules:
    average_absolute_predictive_value_difference: {bound: 0.1, evidence: significant}
features:
  include: [age, provider, outpatient_visits, prescriptions, pain_codes, inpatient_nights,
            emergency_visits]
