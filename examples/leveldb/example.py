"""Stores, reads and iterates keys, with str and bytes standing for Slice."""

import tempfile

import leveldb

options = leveldb.Options()
options.create_if_missing = True
reading, writing = leveldb.ReadOptions(), leveldb.WriteOptions()

with tempfile.TemporaryDirectory() as folder, leveldb.DB.Open(options, folder) as db:
    db.Put(writing, "pear", b"\x00\xff")
    db.Put(writing, b"apple", "red")
    print(db.Get(reading, "pear"))

    with db.NewIterator(reading) as cursor:
        cursor.SeekToFirst()
        while cursor.Valid():
            print(cursor.key(), cursor.value())
            cursor.Next()

    try:
        db.Get(reading, "plum")
    except leveldb.interop.StatusError as error:
        print(str(error).strip())
