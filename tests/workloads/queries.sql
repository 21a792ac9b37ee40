-- A mix of inserts, index builds, joins and sorts, for profiling sqlite3. Set @rows first.
CREATE TABLE item(id INTEGER PRIMARY KEY, kind INTEGER, label TEXT, price REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < @rows)
INSERT INTO item SELECT i, i * 7919 % 1000, printf('%x-%d', i * 2654435761 % 4294967296, i % 97), i % 313 / 3.0 FROM n;
CREATE INDEX by_label ON item(label);
CREATE INDEX by_kind ON item(kind, price);
SELECT count(*) FROM (SELECT kind, avg(price), max(label) FROM item GROUP BY substr(label, 1, 4));
SELECT count(*) FROM item a JOIN item b ON b.label = a.label WHERE a.label LIKE '%a%';
UPDATE item SET price = price * 1.1, label = upper(label) WHERE kind % 3 = 0;
SELECT sum(rank) FROM (SELECT rank() OVER (PARTITION BY kind ORDER BY label) AS rank FROM item);
