# The workspace of the nodes in docker-compose.yml. AMBIT_LOG names their log.
workspace: acme

state:
  directory: /var/lib/ambit

resources:
  files: { provider: local, root: /srv/ambit }

delegation:
  files: [data.list, data.read, data.stat, data.write]
