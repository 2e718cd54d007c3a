- id: hotplate-validate
  name: Validate Heat templates
  description: Runs `hotplate validate` on each changed file that is a HOT template.
  entry: python -m hotplate.cli.pre_commit
  language: python
  files: \.(ya?ml|template|hot)$
