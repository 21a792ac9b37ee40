// The viewer behind real nginx, under a path prefix, with the configuration that is shipped.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { skip } from "../support/browser.js";
import { lacks, projectRoot, scratch, start, until, which } from "../support/hearth.js";
import { dial, freePort, makeCertificate } from "../support/operating.js";
import { newStore, serveStore } from "../support/team.js";
import { useBrowser } from "./viewer.js";

const nginx = which("nginx") || which("/usr/sbin/nginx");
const shipped = readFileSync(join(projectRoot, "packaging/nginx.conf"), "utf8");
const fixture = join(projectRoot, "tests/fixtures/version1.hearth");

async function startNginx(t, port, location) {
  const folder = scratch();
  const { cert, key } = makeCertificate();
  const kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
     http {
       access_log off; ${kinds.map((kind) => `${kind}_temp_path ${kind};`).join(" ")}
       server {
         listen 127.0.0.1:${port} ssl; ssl_certificate ${cert}; ssl_certificate_key ${key};
         ${location}
       }
     }`,
  );
  const proxy = start(nginx, ["-p", folder, "-c", "nginx.conf"]);
  t.after(() => proxy.stop("SIGTERM"));
  await until(() => {
    assert.equal(proxy.child.exitCode, null, proxy.stderr);
    return dial(`http://127.0.0.1:${port}`, "GET / HTTP/1.0\r\n\r\n").ended;
  }, "nginx to listen");
}

describe("behind nginx", { skip: skip || (!nginx && "needs nginx") || lacks("openssl") }, () => {
  const open = useBrowser();
  for (const [name, locationFor] of [
    ["as shipped", (address) => shipped.replace("127.0.0.1:8642", address)],
    [
      "that strips the prefix and the Host",
      (address) => `location /hearth/ { proxy_pass http://${address}/; }`,
    ],
  ]) {
    test(name, async (t) => {
      const port = await freePort();
      const base = `https://127.0.0.1:${port}/hearth/`;
      const { server, token } = await serveStore(t, newStore(), ["--public-url", base, fixture]);
      const [, address] = await server.waitFor("stderr", /serving on (\S+)/);
      await startNginx(t, port, locationFor(address));

      const viewer = await open(t, { ignoreHTTPSErrors: true });
      await viewer.goto(server.url);

      // From the page, so that they carry its Origin.
      const post = (path, body) =>
        viewer.page.evaluate(
          ([url, init]) => fetch(url, init).then((reply) => reply.json()),
          [
            `${base}api/v1/${path}`,
            { method: "POST", body, headers: { authorization: `Bearer ${token}` } },
          ],
        );
      const added = await post("profiles", "main;proxied 3\n");
      assert.equal(added.url, `${base}p/${added.id}/`);
      const share = await post(`profiles/${added.id}/shares`);
      assert.ok(share.url.startsWith(`${base}s/`));

      if (name === "as shipped") {
        await viewer.page.getByRole("link", { name: "version1.hearth" }).click();
        await viewer.page.waitForURL(`${base}p/*/**`);
      } else {
        await viewer.goto(share.url.slice(0, -1));
      }
      await viewer.ready();
      await viewer.find("main");
      assert.match(await viewer.selected(), /main/);
      await viewer.page.request.get(`${share.url}summary`);
      await server.waitFor("stderr", /\/s\/-\/summary status=200/);
      assert.ok(!server.stderr.includes(share.url.split("/").at(-2)));
      assert.equal(server.stderr.includes(" for=127.0.0.1 "), name === "as shipped");
    });
  }
});
