- id: fairaudit
  name: fairaudit
  description: Run the fairness gate when data or a spec changes.
  entry: fairaudit measure
  language: python
  pass_filenames: false
  files: '\.(csv|tsv|gz|jsonl|parquet|xlsx|ya?ml)$'
