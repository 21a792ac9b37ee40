// Starts a real PostgreSQL and a real S3 server, and makes stores in them for replicas to share:
//
//   const cluster = await startCluster();
//   const store = cluster.newStore();
//   const [a, b] = [await serveStore(t, store), await serveStore(t, store)];
//   await cluster.stop();
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fromCondaForge, whyNotInstalled } from "./conda.js";
import { check, ordinaryUser, run, scratch, start, until, which } from "./hearth.js";
import { freePort } from "./operating.js";

export const PASSWORD = "pg-secret-7391";
export const S3_SECRET = "s3-secret-5527";
const S3_KEY = "s3-key-1846";

/** Debian keeps PostgreSQL's programs off the PATH. */
function postgresFolder() {
  const root = "/usr/lib/postgresql";
  const versions = existsSync(root) ? readdirSync(root).sort((a, b) => b - a) : [];
  const initdb = [...versions.map((version) => join(root, version, "bin/initdb")), which("initdb")];
  const found = initdb.find(existsSync);
  return found ? dirname(found) : "";
}

const minio = () => fromCondaForge("minio-server", "minio");

/** These two are for a test's `skip`. */
export const lacksPostgres = () => !postgresFolder() && "needs PostgreSQL";
export const lacksCluster = () => lacksPostgres() || (!minio() && whyNotInstalled());

/** It listens only on a socket in its own folder, and never runs as root, which it refuses. */
export async function startPostgres() {
  const program = (name) => join(postgresFolder(), name);
  const folder = scratch();
  const [data, passwordFile] = [join(folder, "data"), join(folder, "password")];
  writeFileSync(passwordFile, PASSWORD, { mode: 0o644 });
  // Real databases sort by a language's rules, which hearth must not inherit.
  const hasIcu = run(program("initdb"), ["--help"]).stdout.includes("--icu-locale");
  const locale = hasIcu ? ["--locale-provider=icu", "--icu-locale=en"] : [];
  const args = ["-N", "-U", "hearth", "-A", "password", "-E", "UTF8", "--locale=C", ...locale];
  const initdb = start(
    program("initdb"),
    [...args, "--wal-segsize=1", `--pwfile=${passwordFile}`, data],
    ordinaryUser.options,
  );
  await initdb.waitFor("stdout", /Success/);

  const settings = ["listen_addresses=", "fsync=off", "shared_buffers=16MB", "max_connections=200"];
  let server;
  const children = () =>
    readFileSync(`/proc/${server.child.pid}/task/${server.child.pid}/children`, "utf8")
      .split(" ")
      .filter(Boolean);
  const postgres = {
    urlOf: (database) => `postgres://hearth:${PASSWORD}@/${database}?host=${folder}&port=5432`,
    /** Returns the rows as lines, with | between columns. */
    sql: (database, ...statements) =>
      check(program("psql"), [
        "-XqAt",
        "-vON_ERROR_STOP=1",
        ...statements.flatMap((statement) => ["-c", statement]),
        postgres.urlOf(database),
      ]).stdout.trim(),
    async start() {
      const flags = ["-D", data, "-k", folder, "-p", "5432", ...settings.map((s) => `-c${s}`)];
      server = start(program("postgres"), flags, ordinaryUser.options);
      await server.waitFor("stderr", /ready to accept connections/);
    },
    /** Sends the signal to all of its processes. */
    signal(name) {
      server.child.kill("SIGSTOP");
      run("sh", ["-c", `kill -s ${name.slice(3)} "$@"`, "sh", ...children()]);
      server.child.kill(name);
    },
    async kill() {
      postgres.signal("SIGKILL");
      await server.exited;
    },
    stop: () => server.stop("SIGQUIT"),
  };
  await postgres.start();
  return postgres;
}

async function startS3() {
  const [home, port] = [scratch(), await freePort()];
  const data = join(home, "data");
  const origin = `http://127.0.0.1:${port}`;
  const env = {
    HOME: home,
    MINIO_ROOT_USER: S3_KEY,
    MINIO_ROOT_PASSWORD: S3_SECRET,
    MINIO_BROWSER: "off",
    MINIO_UPDATE: "off",
  };
  const server = start(minio(), ["server", "--quiet", "--address", `127.0.0.1:${port}`, data], {
    env,
  });
  const isReady = () => fetch(`${origin}/minio/health/cluster`).then(({ ok }) => ok);
  await until(() => isReady().catch(() => false), "MinIO to start");
  const bucket = join(data, "bucket");
  mkdirSync(bucket);
  return { port, origin, bucket, stop: () => server.stop("SIGKILL") };
}

/** Returns `postgres`, `s3`, `newStore()` and `stop()`. */
export async function startCluster() {
  const [postgres, s3] = await Promise.all([startPostgres(), startS3()]);
  const env = {
    AWS_ACCESS_KEY_ID: S3_KEY,
    AWS_SECRET_ACCESS_KEY: S3_SECRET,
    AWS_SESSION_TOKEN: "",
    AWS_REGION: "us-east-1",
    AWS_ENDPOINT_URL: s3.origin,
    AWS_ENDPOINT_URL_S3: "",
  };
  let count = 0;
  /**
   * Returns an empty store for serveStore: its `location` for --store, all its `flags`, their `env`,
   * the folder `objects` with an entry for each key, and `sql(statement)` for its tables.
   */
  function newStore() {
    const name = `store${++count}`;
    postgres.sql("postgres", `CREATE DATABASE ${name}`);
    const location = postgres.urlOf(name);
    return {
      name,
      location,
      flags: ["--store", location, "--objects", `s3://bucket/team/${name}`],
      env,
      objects: join(s3.bucket, "team", name),
      sql: (statement) => postgres.sql(name, "SET search_path = hearth", statement),
    };
  }
  return { postgres, s3, newStore, stop: () => Promise.all([postgres.stop(), s3.stop()]) };
}

/** The names of a store's objects in one of its folders. */
export function objectsIn(store, folder = "profiles") {
  const path = join(store.objects, folder);
  return existsSync(path) ? readdirSync(path).sort() : [];
}
