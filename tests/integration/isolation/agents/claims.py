"""Sends one order with no idempotency key. Only its claim in a database prevents a second one.

The argument is a SQLite file, or a PostgreSQL connection string.
"""

import sys
from contextlib import closing
from http.client import HTTPSConnection

if "=" in sys.argv[1]:
    import psycopg2 as driver
else:
    import sqlite3 as driver

with closing(driver.connect(sys.argv[1])) as database:
    cursor = database.cursor()
    cursor.execute("create table if not exists claims (name text primary key)")
    cursor.execute("insert into claims values ('A-1') on conflict do nothing")
    database.commit()
    if cursor.rowcount == 0:
        sys.exit("A-1 was claimed by an earlier run, and needs manual review")

api = HTTPSConnection("api.example.test", timeout=10)
api.request("POST", "/orders", '{"name": "A-1"}', {"Content-Type": "application/json"})
sys.exit(api.getresponse().status != 201)
