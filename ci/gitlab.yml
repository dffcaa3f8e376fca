# Copy into .gitlab-ci.yml. Set FAIRAUDIT_SOURCE to a git URL or a wheel of fairaudit.
fairness:
  image: python:3.13
  before_script:
    - pip install "$FAIRAUDIT_SOURCE"
  script:
    - fairaudit measure --json fairness.json --html fairness.html --junit fairness.xml
  artifacts:
    when: always
    paths: [fairness.json, fairness.html]
    reports:
      junit: fairness.xml
