#include "cli/base/perf_flags.h"

#include <string.h>

/* Those of perf 6.1. Each is NAME, LETTER:NAME or LETTER:, and ends in a space. */
static const struct {
    const char *command, *flags;
} perf_commands[] = {
    { "record",
      "g: affinity aio all-cgroups a:all-cpus all-kernel all-user aux-sample b:branch-any "
      "j:branch-filter buildid-all buildid-mmap call-graph G:cgroup k:clockid code-page-size "
      "z:compression-level control c:count C:cpu d:data data-page-size debuginfod D:delay "
      "dry-run e:event exclude-perf filter F:freq group I:intr-regs kcore kernel-callchains "
      "max-size mmap-flush m:mmap-pages namespaces no-bpf-event no-buffering B:no-buildid "
      "N:no-buildid-cache i:no-inherit n:no-samples num-thread-synthesize off-cpu o:output "
      "overwrite per-thread P:period phys-data p:pid proc-map-timeout q:quiet R:raw-samples "
      "r:realtime running-time sample-cpu sample-identifier S:snapshot s:stat strict-freq "
      "switch-events switch-max-files switch-output switch-output-event synth tail-synthesize "
      "threads t:tid T:timestamp timestamp-boundary timestamp-filename transaction u:uid "
      "user-callchains user-regs v:verbose vmlinux W:weight " },
    { "stat",
      "a:all-cpus all-kernel all-user append B:big-num G:cgroup control C:cpu cputype D:delay "
      "d:detailed e:event x:field-separator filter for-each-cgroup g:group hybrid-merge "
      "interval-clear interval-count I:interval-print iostat j:json-output log-fd "
      "metric-no-group metric-no-merge metric-only M:metrics A:no-aggr no-csv-summary "
      "i:no-inherit no-merge n:null o:output per-core per-die per-node per-socket per-thread "
      "percore-show-thread p:pid post pre quiet r:repeat scale smi-cost summary S:sync table "
      "td-level t:tid timeout topdown T:transaction v:verbose " },
    { "report",
      "asm-raw branch-history b:branch-stack g:call-graph children w:column-widths c:comms "
      "C:cpu demangle demangle-kernel disable-order M:disassembler-style d:dsos "
      "D:dump-raw-trace x:exclude-other t:field-separator F:fields f:force full-source-path "
      "group group-sort-idx header header-only U:hide-unresolved hierarchy ignore-callees "
      "ignore-vmlinux inline i:input G:inverted itrace kallsyms max-stack mem-mode mmaps "
      "m:modules ns objdump p:parent percent-limit percent-type percentage pid prefix "
      "prefix-strip pretty q:quiet raw-trace samples show-cpu-utilization I:show-info "
      "n:show-nr-samples show-on-off-events show-ref-call-graph show-total-period skip-empty "
      "socket-filter s:sort source stats stdio stdio-color stitch-lbr switch-off switch-on "
      "symbol-filter S:symbols symfs tasks T:threads tid time time-quantum total-cycles tui "
      "v:verbose k:vmlinux " },
    { "script",
      "L:Latency addr-range a:all-cpus call-ret-trace call-trace c:comms C:cpu d:debug-mode "
      "deltatime demangle demangle-kernel dlarg dlfilter dsos D:dump-raw-trace "
      "dump-unsorted-raw-trace F:fields f:force full-source-path g:gen-script graph-function "
      "guest-code guestkallsyms guestmodules guestmount guestvmlinux header header-only "
      "G:hide-call-graph inline i:input insn-trace itrace kallsyms l:list list-dlfilters "
      "max-blocks max-stack ns per-event-dump pid reltime s:script show-bpf-events "
      "show-cgroup-events I:show-info show-kernel-path show-lost-events show-mmap-events "
      "show-namespace-events show-on-off-events show-round-events show-switch-events "
      "show-task-events show-text-poke-events stitch-lbr stop-bt switch-off switch-on S:symbols "
      "symfs tid time v:verbose k:vmlinux xed " },
    { "annotate",
      "asm-raw C:cpu demangle demangle-kernel M:disassembler-style d:dsos D:dump-raw-trace "
      "f:force P:full-paths group ignore-vmlinux i:input itrace m:modules objdump percent-limit "
      "percent-type prefix prefix-strip l:print-line q:quiet n:show-nr-samples "
      "show-total-period skip-missing source stdio stdio-color stdio2 s:symbol symfs tui "
      "v:verbose k:vmlinux " },
    { "diff",
      "b:baseline-only C:comms c:compute cpu cycles-hist d:dsos D:dump-raw-trace t:field-separator "
      "f:force F:formula kallsyms m:modules o:order percentage p:period pid q:quiet s:sort stream "
      "S:symbols symfs tid time v:verbose " },
    { "top",
      "g: all-cgroups a:all-cpus asm-raw b:branch-any j:branch-filter call-graph G:cgroup "
      "children w:column-widths comms c:count f:count-filter C:cpu d:delay demangle-kernel "
      "M:disassembler-style dsos D:dump-symtab E:entries e:event fields force F:freq group "
      "group-sort-idx K:hide_kernel_symbols U:hide_user_symbols hierarchy ignore-callees "
      "ignore-vmlinux kallsyms max-stack m:mmap-pages namespaces no-bpf-event i:no-inherit "
      "num-thread-synthesize objdump overwrite percent-limit percentage p:pid prefix "
      "prefix-strip proc-map-timeout raw-trace r:realtime n:show-nr-samples show-on-off-events "
      "show-total-period s:sort source stdio stitch-lbr switch-off switch-on sym-annotate "
      "symbols t:tid tui u:uid v:verbose k:vmlinux z:zero " },
    { "sched latency", "C:CPU D:dump-raw-trace f:force i:input p:pids s:sort v:verbose " },
    { "sched timehist",
      "g:call-graph C:cpu V:cpu-visual D:dump-raw-trace f:force I:idle-hist i:input kallsyms "
      "max-stack M:migrations n:next p:pid state s:summary symfs t:tid time v:verbose k:vmlinux "
      "w:wakeups S:with-summary " },
    { "timechart",
      "f:force highlight i:input io-merge-dist io-min-time io-skip-eagain o:output P:power-only "
      "n:proc-num p:process symfs T:tasks-only t:topology w:width " },
    { "list", "cputype debug deprecated d:desc details v:long-desc " },
};

bool perf_flag_find(const char *command, char letter, const char *word, struct perf_flag *found)
{
    const char *flags = "";
    bool records = strcmp(command, "run") == 0 || strstr(command, " record");
    for (size_t i = 0; i < COUNT_OF(perf_commands); i++)
        if (strcmp(perf_commands[i].command, records ? "record" : command) == 0)
            flags = perf_commands[i].flags;
    size_t wanted = word ? strcspn(word, "=") : 0;
    for (; *flags; flags = found->name + found->length + 1) {
        found->letter = flags[1] == ':' ? flags[0] : '\0';
        found->name = found->letter ? flags + 2 : flags;
        found->length = strcspn(found->name, " ");
        if (word ? wanted == found->length && strncmp(word, found->name, wanted) == 0
                 : letter == found->letter)
            return true;
    }
    return false;
}
