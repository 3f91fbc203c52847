"""The records that are resolved once, where a table enters: schema, target, model, metric and fold plan."""
