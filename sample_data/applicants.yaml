# A funnel audit of the synthetic applicant export. docs/guide-hiring.md walks through it.
data: applicants.csv
join: {data: applicants_demographics.csv, id: Candidate ID, their_id: Candidate No}
keep:
  Date Applied: 2025-07-01 to 2026-06-30

protected:
  Gender: {}
  Race/Ethnicity: {}
  age: {born: Date of Birth, at: Date Applied, bins: [40]}

stages:
  column: Stage
  order: [Applied, Screen, Interview, Offer]
  step: Screen  # Where the tool decides.

preset: ll144
ll144:
  tool: Example Screener
  distribution_date: 2025-03-01
  audit_date: 2026-07-15
  auditor: Example Audits
  data_source: A synthetic applicant flow log
  data_explanation: >
    Test data for applications from 1 July 2025 to 30 June 2026. It is generated, and describes no
    real person, employer or tool.
