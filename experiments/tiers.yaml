# It runs on the starter set unless you add dataset=file dataset.path=FOLDER.
question: What does each local tier buy?
overrides: [dataset=starter]
cells:
  135M: [model=local_small]
  360M: [model=local_medium]
  1.7B: [model=local_large]
  1.7B plans, 360M writes: [model=local_large, roles.writer=local_medium]
