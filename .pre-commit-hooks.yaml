# Needs `catalog` on the PATH. Give the folder of skills, and any flags, as `args`.
- id: catalog-validate
  name: catalog validate
  description: Check agent skills for harm and against the Agent Skills specification.
  entry: catalog validate --tracked
  args: [.]
  language: system
  pass_filenames: false
  always_run: true
