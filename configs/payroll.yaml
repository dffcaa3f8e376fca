# A pay audit of a synthetic employer. docs/guide-pay.md goes through it.
data: ../sample_data/payroll.csv
protected:
  sex: {privileged: [Male]}
amount: {column: salary, higher_is: favorable}
controls: [level, department, tenure]
