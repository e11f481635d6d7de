name: migrations
about: The usual review, and whether a schema change is safe to deploy.
extends: four-pass

passes:
  - name: migrations
    id_prefix: db
    prompt: migrations.md
    categories: [locking, data-loss, rollout, backfill, rollback]
    category_caps: {rollback: major}
