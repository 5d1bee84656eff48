- id: prefixlint
  name: prefixlint
  description: Find what breaks LLM prompt caching
  entry: prefixlint check
  language: python
  # An edit to a helper or a template breaks a request in a file that was not touched.
  pass_filenames: false
  always_run: true
  require_serial: true
  minimum_pre_commit_version: "2.9.2"
