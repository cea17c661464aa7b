//! Counters beside iostat, profiles beside `perf report`, and what each of the two costs.

use crate::board::{Board, at_most, number, row, yes_or_no};
use anyhow::{Context, Result};
use labrun::model::{Kind, Scope};
use labrun::stats::median;
use serde_json::Value;
use std::time::Instant;

const MAIN_LAB: &str = "labs/81-mmap-vs-read.toml --rounds 16";

pub fn measure(board: &Board) -> Result<()> {
    [device_counts, top_functions, cost_of_counters, cost_of_profiles].iter().try_for_each(|part| part(board))
}

fn first_case(summary: &Value) -> &Value {
    &summary["scenarios"][0]["cases"][0]
}

/// The requests and the bytes that iostat counts in two seconds, during which `command` runs.
fn iostat(board: &Board, command: &str) -> Result<[f64; 2]> {
    let script = format!("sync; iostat -dxyk -o JSON $(findmnt -no SOURCE -T .) 2 1 & sleep 0.2; {command}; wait");
    let report = board.json(&script)?;
    let disk = &report["sysstat"]["hosts"][0]["statistics"][0]["disk"][0];
    let total = |read: &str, write: &str| anyhow::Ok(2.0 * (number(&disk[read])? + number(&disk[write])?));
    Ok([total("r/s", "w/s")?, 1024.0 * total("rkB/s", "wkB/s")?])
}

fn device_counts(board: &Board) -> Result<()> {
    board.shell("head -c 64M /dev/urandom > counted; cp counted overwritten; sync")?;
    let evict = "dd if=counted iflag=nocache count=0 status=none";
    let jobs = [
        ("direct 16 KiB reads", "dd if=counted of=/dev/null bs=16k iflag=direct status=none"),
        ("a cold scan", "dd if=counted of=/dev/null bs=64k status=none"),
        ("synced 4 KiB writes", "dd if=/dev/zero of=overwritten bs=4k count=1000 oflag=dsync conv=notrunc status=none"),
    ];
    for (what, command) in jobs {
        board.shell(evict)?;
        let theirs = iostat(board, command)?;
        board.write("counted.toml", &format!("[arms]\ndd = {{ command = '{command}', prepare = '{evict}' }}"))?;
        let summary = board.json("labrun counted.toml --rounds 5 --json")?;
        let counters = &first_case(&summary)["counters"];
        let bytes = number(&counters["read_bytes"])? + number(&counters["written_bytes"])?;
        for (name, ours, theirs) in
            [("Requests", number(&counters["requests"])?, theirs[0]), ("Bytes", bytes, theirs[1])]
        {
            at_most(
                &format!("{name} of {what}, off iostat's {theirs:.0}"),
                (ours / theirs - 1.0).abs() * 100.0,
                5.0,
                "%",
            );
        }
    }
    board.shell("rm counted overwritten").map(drop)
}

fn top_functions(board: &Board) -> Result<()> {
    board.write(
        "three.c",
        "#define SPIN(name, count) __attribute__((noinline)) void name(void) { for (volatile long i = 0; i < count; i++); }
        SPIN(large, 120000000) SPIN(middle, 60000000) SPIN(small, 20000000)
        int main(void) { large(); middle(); small(); }",
    )?;
    board.shell("cc -O2 -o three three.c")?;
    for (what, command) in
        [("a C program", "./three"), ("`dd`", "dd if=/dev/urandom of=/dev/null bs=4k count=40000 status=none")]
    {
        let listing = board.shell(&format!(
            "perf record -q -N -e cpu-clock -F 5000 -o peer.data -- {command}
            perf report -i peer.data --stdio --sort symbol -q 2> /dev/null | head -n 3"
        ))?;
        let summary = board.json(&format!("labrun time '{command}' --rounds 2 --profile --json"))?;
        let ours = first_case(&summary)["profile"].as_array().context("there is no profile")?;
        let (mut widest, mut names) = (0.0f64, Vec::new());
        // `  61.20%  [.] large`
        for words in listing.lines().map(|line| line.split_whitespace().collect::<Vec<_>>()) {
            let [percent, _, name, ..] = words[..] else { continue };
            let share =
                ours.iter().find(|found| found["function"] == name).map_or(Ok(0.0), |found| number(&found["share"]))?;
            widest = widest.max((share * 100.0 - percent.trim_end_matches('%').parse::<f64>()?).abs());
            names.push(name);
        }
        let has_same_top = names.first().is_some_and(|name| ours[0]["function"] == *name);
        let measured =
            format!("{widest:.1} points, {} first function", if has_same_top { "the same" } else { "another" });
        let what = format!("Shares of the top three functions of {what}, off `perf report`'s");
        row(&what, "≤ 5 points", &measured, yes_or_no(has_same_top && widest <= 5.0));
    }
    Ok(())
}

/// They are read outside the timer, so their cost shows in no sample. This process reads them as a worker does.
fn cost_of_counters(board: &Board) -> Result<()> {
    labrun::arm::choose_disks(&[board.shell("pwd")?.trim().into()]);
    let mut child = std::process::Command::new("sleep").arg("10").spawn()?;
    for (what, scope) in [("a built-in arm", Scope::Worker), ("a command or a function", Scope::Children)] {
        let once = |_| {
            let started = Instant::now();
            std::hint::black_box(labrun::arm::Watch::begin(Kind::Timed, scope).end());
            started.elapsed().as_secs_f64() * 1000.0
        };
        at_most(
            &format!("The counters of a sample of {what}"),
            median((0..200).map(once)).context("no time")?,
            0.2,
            " ms",
        );
    }
    child.kill()?;
    Ok(child.wait().map(drop)?)
}

fn cost_of_profiles(board: &Board) -> Result<()> {
    let run = |flags: &str| {
        let started = Instant::now();
        let summary = board.json(&format!("labrun {flags} --json"))?;
        let scenarios = summary["scenarios"].as_array().into_iter().flatten();
        let cases = scenarios.flat_map(|scenario| scenario["cases"].as_array().into_iter().flatten());
        let times: Vec<f64> = cases.map(|case| number(&case["seconds"]["p50"])).collect::<Result<_>>()?;
        anyhow::Ok((started.elapsed().as_secs_f64(), times))
    };
    // Two plain runs differ by some percent too, so one pair would show mostly that.
    let (mut added, mut shifts) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        let (plain_seconds, plain) = run(MAIN_LAB)?;
        board.shell("rm -rf profiled")?;
        let (profiled_seconds, profiled) = run(&format!("{MAIN_LAB} --profile --evidence profiled"))?;
        added.push((profiled_seconds - plain_seconds) / plain.len() as f64);
        shifts.extend(profiled.iter().zip(&plain).map(|(profiled, plain)| profiled / plain));
    }
    at_most("Profiling, for each case of the main lab", median(added).context("no time")?, 1.5, " s");
    let shift = (median(shifts).context("no time")? - 1.0).abs() * 100.0;
    at_most("The median shift of its timings under `--profile`, over three pairs of runs", shift, 3.0, "%");
    let bytes =
        board.shell(r#"cd profiled/81*/2*; (grep '"kind":"profile"' samples.jsonl; cat charts/flame-*) | wc -c"#)?;
    at_most("Its profiles, with their flame graphs", bytes.trim().parse::<f64>()? / 1000.0, 500.0, " KB");
    Ok(())
}
