/* Alerts. One that is not resolved is the only one of its subject, but for a series that regresses
 * again. A message holds alerts' events for one webhook, whose address is never stored. */
#define KS_FORMAT_6_ALERTS \
    "CREATE TABLE alerts (" \
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, uuid TEXT NOT NULL UNIQUE, kind TEXT NOT NULL," \
    "  subject TEXT NOT NULL, state TEXT NOT NULL, message TEXT NOT NULL, host TEXT," \
    "  evidence TEXT NOT NULL, link TEXT, seen_until INTEGER, raised_at INTEGER NOT NULL," \
    "  acknowledged_at INTEGER, acknowledged_by INTEGER REFERENCES tokens, note TEXT," \
    "  resolved_at INTEGER);" \
    "CREATE INDEX alerts_by_subject ON alerts (kind, subject);" \
    "CREATE INDEX alerts_by_state ON alerts (state, id);" \
    "CREATE INDEX alerts_by_change ON alerts (coalesce(resolved_at, raised_at));" \
    "CREATE TABLE alert_watch (selector TEXT NOT NULL, due_at INTEGER NOT NULL);" \
    "INSERT INTO alert_watch VALUES ('', 0);" \
    "CREATE TABLE webhooks (" \
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, kinds TEXT NOT NULL," \
    "  created_at INTEGER NOT NULL, sent_at INTEGER, failed_at INTEGER, error TEXT);" \
    "CREATE TABLE webhook_messages (" \
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, uuid TEXT NOT NULL," \
    "  webhook INTEGER NOT NULL REFERENCES webhooks, state TEXT NOT NULL," \
    "  attempts INTEGER NOT NULL, created_at INTEGER NOT NULL, due_at INTEGER NOT NULL);" \
    "CREATE INDEX webhook_messages_in_line ON webhook_messages (webhook, state, id);" \
    "CREATE TABLE webhook_events (" \
    "  webhook INTEGER NOT NULL REFERENCES webhooks, alert INTEGER NOT NULL REFERENCES alerts," \
    "  resolved INTEGER NOT NULL, message INTEGER NOT NULL REFERENCES webhook_messages," \
    "  PRIMARY KEY (webhook, alert, resolved)) WITHOUT ROWID;" \
    "CREATE INDEX webhook_events_by_message ON webhook_events (message);"
