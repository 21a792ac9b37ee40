// Runs a program with the URL of an empty PostgreSQL database. Status 77 tells ctest that it skipped.
import { lacksPostgres, startPostgres } from "../../support/cluster.js";
import { run } from "../../support/hearth.js";

if (lacksPostgres()) process.exit(77);
const postgres = await startPostgres();
const { status } = run(process.argv[2], [postgres.urlOf("postgres")], { stdio: "inherit" });
await postgres.stop();
process.exit(status ?? 1);
