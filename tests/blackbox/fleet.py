"""Several machines on one PostgreSQL database, each played by a Lab of its own."""

import contextlib

import postgres
from rig import Lab


class Fleet(contextlib.ExitStack):
    def __init__(self, build, folder, server):
        super().__init__()
        self.build, self.folder, self.server = build, folder, server
        self.url = server.new_database()
        self.labs = {}

    def lab(self, name):
        """The machine of that name, with its own folders, locks and stand-in GPUs."""
        if name not in self.labs:
            (self.folder / name).mkdir()
            lab = self.enter_context(Lab(self.build, self.folder / name, self.url))
            lab.env["KERNSCOPE_NODE_NAME"] = name
            self.labs[name] = lab
        return self.labs[name]

    def sql(self, statement, *values):
        return postgres.sql(self.url, statement, *values)
