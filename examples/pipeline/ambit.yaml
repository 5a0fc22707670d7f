workspace: pipeline
resources:
  document: { provider: records, paths: [team, topic] }
  request: { provider: records, paths: [team] }
  summary: { provider: records, paths: [team] }
