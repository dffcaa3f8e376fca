# Statlog German Credit (H. Hofmann, UCI Machine Learning Repository, CC BY 4.0).
data: ../sample_data/german_credit.csv
protected:
  age: {privileged: "> 25"}
label: {column: credit, favorable: [good]}
worldview: WAE
favorable_label_type: assistive
