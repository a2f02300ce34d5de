/* Runs wait in unchecked_runs for the alerts, and in unindexed_runs for the index that
 * storage/history_index.c keeps in the history_ tables. All of those can be made again from the
 * runs. history_keys is as run_keys, but its "run" is an object's id. */
#define KS_FORMAT_6_HISTORY \
    "ALTER TABLE runs ADD COLUMN undated INTEGER;" \
    "CREATE TABLE unchecked_runs (run INTEGER PRIMARY KEY);" \
    "CREATE TABLE unindexed_runs (id INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER NOT NULL);" \
    "INSERT INTO unindexed_runs (run) SELECT id FROM runs ORDER BY id;" \
    "CREATE TABLE history_objects (" \
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, kind INTEGER NOT NULL, text TEXT NOT NULL UNIQUE);" \
    "CREATE TABLE history_keys (" \
    "  key TEXT NOT NULL, text TEXT NOT NULL, run INTEGER NOT NULL, number REAL," \
    "  PRIMARY KEY (key, text, run)) WITHOUT ROWID;" \
    "CREATE INDEX history_keys_by_number ON history_keys (key, number, run)" \
    "  WHERE number IS NOT NULL;" \
    "CREATE TABLE history_strands (" \
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, setup INTEGER NOT NULL, device INTEGER NOT NULL," \
    "  place INTEGER NOT NULL, uuid TEXT, host TEXT, model TEXT, name TEXT," \
    "  UNIQUE (setup, place));" \
    "CREATE INDEX history_strands_by_place ON history_strands (place);" \
    "CREATE INDEX history_strands_by_device ON history_strands (device, setup);" \
    "CREATE TABLE history_chunks (" \
    "  strand INTEGER NOT NULL, position INTEGER NOT NULL, first_at INTEGER NOT NULL," \
    "  last_at INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (strand, position));" \
    "CREATE TABLE history_runs (" \
    "  run INTEGER PRIMARY KEY, strand INTEGER NOT NULL, position INTEGER NOT NULL);"
