/* A fleet's stored models, and what `kernscope migrate` has copied; on SQLite they stay empty. A
 * model without a hex is on its way in, or with a touched_at of 0 on its way out. Weights do not
 * compress, so PostgreSQL is told not to try. */
#define KS_FORMAT_6_MODELS \
    "CREATE TABLE models (" \
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, hex TEXT UNIQUE, record TEXT," \
    "  touched_at INTEGER NOT NULL);" \
    "CREATE TABLE model_chunks (" \
    "  model INTEGER NOT NULL REFERENCES models, position INTEGER NOT NULL, data BLOB NOT NULL," \
    "  PRIMARY KEY (model, position));" \
    " /*pg ALTER TABLE model_chunks ALTER data SET STORAGE EXTERNAL; */" \
    "CREATE TABLE model_names (name TEXT PRIMARY KEY, hex TEXT NOT NULL);" \
    "CREATE INDEX model_names_by_hex ON model_names (hex);" \
    "CREATE TABLE job_models (" \
    "  job INTEGER NOT NULL REFERENCES jobs, name TEXT NOT NULL, hex TEXT," \
    "  PRIMARY KEY (job, name));" \
    "CREATE TABLE copied_rows (" \
    "  kind TEXT NOT NULL, key TEXT NOT NULL, target INTEGER, base TEXT," \
    "  PRIMARY KEY (kind, key));"
