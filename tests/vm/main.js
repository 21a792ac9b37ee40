// `./dev vm`: runs the scenarios on each emulated machine in turn, or one command on one of them.
import { readdirSync } from "node:fs";
import { after, before, describe, it } from "node:test";
import { parseArgs } from "node:util";
import { Guest, runOnTerminal } from "./guest.js";
import { machines } from "./machines.js";

function refuse(message) {
  console.error(`dev: ${message}`);
  process.exit(2);
}

function findMachine(name) {
  const names = machines.map((machine) => machine.name).join(", ");
  return (
    machines.find((machine) => machine.name === name) ??
    refuse(`there is no machine '${name}'; choose from ${names}`)
  );
}

/** Each file in scenarios/ exports a function, which calls `scenario(name, check)` for each. */
async function scenariosFor(machine) {
  const folder = new URL("scenarios/", import.meta.url);
  const found = [];
  for (const file of readdirSync(folder).sort()) {
    const { default: define } = await import(new URL(file, folder));
    const scenario = (name, check) => found.push({ name: `${file.slice(0, -3)}: ${name}`, check });
    define(scenario, machine);
  }
  return found;
}

async function runScenarios(chosen, pattern) {
  const plans = [];
  for (const machine of chosen) {
    const scenarios = (await scenariosFor(machine)).filter(({ name }) => pattern.test(name));
    if (scenarios.length > 0) plans.push({ machine, scenarios });
  }
  if (plans.length === 0) refuse(`no scenario matches ${pattern}`);
  for (const { machine, scenarios } of plans) {
    describe(machine.name, () => {
      const guest = new Guest(machine);
      before(() => guest.boot());
      after(() => guest.stop());
      for (const { name, check } of scenarios) it(name, () => check(guest));
    });
  }
}

function parse() {
  const options = { only: { type: "string" }, run: { type: "string" }, shell: { type: "boolean" } };
  try {
    return parseArgs({ options, allowPositionals: true });
  } catch (error) {
    return refuse(`${error.message.split(". ")[0]}; see ./dev help`);
  }
}

const { values, positionals } = parse();
const chosen = positionals.length > 0 ? positionals.map(findMachine) : machines;
if (values.shell || values.run) {
  if (positionals.length > 1) refuse("--shell and --run take one machine");
  process.exit(runOnTerminal(chosen[0], values.run ?? "exec sh -i"));
}
await runScenarios(chosen, new RegExp(values.only ?? ""));
