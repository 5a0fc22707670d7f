# What agents can be given access to.
resources:
  inputs: { provider: local, root: ./inputs }
  results: { provider: local, root: ./results }

# What an operator may use. Leave this out to allow everything that the resources support.
permissions:
  inputs: [data.list, data.read, data.stat]
  results: [data.list, data.read, data.stat, data.write]

# What may be handed to agents. Leave this out, and nothing can be.
delegation:
  inputs: [data.list, data.read, data.stat]
  results: [data.read, data.stat, data.write]
