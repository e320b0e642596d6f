"""An agent's file changes are private. run_isolated() also asserts that no real file changed."""

import os
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from isolation_fixture import (UNPRIVILEGED_ID, for_both_levels, for_levels, main, needs_host_root,
                               needs_test_namespaces)


@for_both_levels
class Files:
    def test_changes_persist_across_commands_but_not_across_trials(self):
        self.create_file("log", "real\n")
        lines = self.run_isolated("echo one >> log", "echo two >> log; cat log", trial_count=2)
        self.assertEqual(lines, ["real", "one", "two", "wrote log 13"] * 2)

    def test_every_kind_of_change_works(self):
        for name in ("gone", "moved", "mode", "inbox/a/deep", "tree/deep/b", "../.config/job/seen"):
            self.create_file(name)
        lines = self.run_isolated("""
            rm gone; mv moved inbox/; chmod 600 mode; rm -r tree; mkdir tree; ln mode linked
            python3 -c 'import os; os.rename("inbox", "done")'
            ln -s done last; echo more >> ~/.config/job/seen; rm linked
            echo x > "$PRIVATE/x"; echo x > /dev/null
            ls . last/; cat ~/.config/job/seen""")
        self.assertEqual(lines[:-1], [".:", "done", "last", "mode", "tree", "", "last/:", "a",
                                      "moved", "real", "more"])
        self.assertEqual(lines[-1], f"wrote {self.home}/.config/job/seen 10")

    def test_every_kind_of_change_works_on_linux_5_15(self):
        self.environment["EMULATE_LINUX_5_15"] = "1"
        self.test_every_kind_of_change_works()

    def test_a_temporary_file_can_be_renamed_into_the_project(self):
        script = "import os, tempfile; os.replace(tempfile.mkstemp()[1], 'state')"
        self.assertEqual(self.run_isolated(f'python3 -c "{script}"'), ["wrote state 0"])

    def test_a_temporary_file_has_the_same_name_in_every_trial(self):
        first, second = self.run_isolated("echo x > $TMPDIR/note", trial_count=2)
        self.assertEqual(first, second)
        self.assertTrue(first.endswith("/note 2"), first)

    def test_an_opened_but_unmodified_file_is_not_listed(self):
        self.create_file("state")
        self.assertEqual(self.run_isolated("true <> state"), [])

    def test_installed_packages_can_be_written_to(self):
        self.create_file("node_modules/tool/index.js")
        self.create_file("py/conda-meta/history")
        lines = self.run_isolated("""
            mkdir node_modules/.cache; echo x > node_modules/.cache/x
            echo y >> py/conda-meta/history; cat node_modules/tool/index.js""")
        self.assertEqual(lines, ["real", "wrote node_modules/.cache/x 2",
                                 "wrote py/conda-meta/history 7"])

    def test_dot_dot_in_a_dependency_directory_stays_in_the_view(self):
        self.create_file("node_modules/tool/index.js")
        self.assertEqual(self.run_isolated("echo x > node_modules/tool/../../state"),
                         ["wrote state 2"])

    def test_git_can_commit(self):
        self.create_file("old")
        commit = "git add -A; git -c user.name=job -c user.email=job@example.test commit -qm work"
        subprocess.run([*self.user_prefix, "sh", "-ec", f"git init -q; {commit}"], cwd=self.project,
                       env=self.environment, check=True)
        lines = self.run_isolated(
            f"echo x > new; {commit}; git status -s; git rev-list --count HEAD")
        self.assertEqual(lines[0], "2")

    def test_sqlite_opens_a_large_database_in_the_home_directory(self):
        path = self.create_file("../.local/state/job/state.db", "")
        with closing(sqlite3.connect(path)) as database:
            database.executescript("create table t(x); insert into t values (zeroblob(5000000))")
        self.create_file("count.py", """import os, sqlite3
database = sqlite3.connect(os.path.expanduser('~/.local/state/job/state.db'))
database.executescript('pragma journal_mode=wal; insert into t values (1)')
print(*database.execute('select count(*) from t').fetchone())""")
        self.assertEqual(self.run_isolated("python3 count.py", "python3 count.py")[:2], ["2", "3"])

    def test_absolute_and_sibling_paths_resolve_inside_the_view(self):
        self.create_file("../library/code", "shared\n")
        os.symlink(self.create_file("real-state"), self.project / "state")
        self.environment["STATE"] = str(self.project / "other")
        lines = self.run_isolated(f"""
            cat ../library/code; echo a > '{self.project}/new'
            echo b > "$STATE"; echo c > state; cat new other real-state""")
        self.assertEqual(lines[:4], ["shared", "a", "b", "c"])

    def test_the_working_directory_may_be_home_or_have_special_characters(self):
        for directory in (self.home,
                          self.create_directory(self.temporary_directory / "a,b:c\\d é")):
            self.project = directory
            self.create_file(".hidden/seen")
            lines = self.run_isolated("echo x >> .hidden/seen; echo y > new; cat .hidden/seen new")
            self.assertEqual(lines[:3], ["real", "x", "y"])

    def test_a_project_above_the_copy_limit_is_complete(self):
        for index in range(2100):
            self.create_file(f"data/{index}", "")
        lines = self.run_isolated("echo x > data/7; rm data/8; ls data/ | wc -l")
        self.assertEqual(lines, ["2099", "wrote data/7 2"])

    def create_uncopied_inputs(self):
        """Files beyond the size and count that the `seccomp` level copies in advance."""
        for directory in ("inbox", "../inbox", "../.spool", "node_modules/a/b/c/d/e/f"):
            os.truncate(self.create_file(f"{directory}/large"), 5_000_000)
            self.create_file(f"{directory}/nested/small")
        os.symlink("large", self.project / "inbox/link")
        os.mkfifo(self.project / "inbox/fifo")
        for index in range(2100):
            self.create_file(f"rows/{index}", "")

    def assert_same_output_as_unisolated(self, script):
        expected = subprocess.run([*self.user_prefix, "sh", "-ec", script], cwd=self.project,
                                  text=True, env=self.environment, check=True,
                                  stdout=subprocess.PIPE).stdout
        self.assertEqual(self.run_isolated(script), expected.splitlines())

    def test_large_and_numerous_inputs_keep_their_type_size_and_count(self):
        self.create_uncopied_inputs()
        self.create_file("scan.py", """import os
for directory in ("inbox", "rows", ".", "../inbox"):
    print(sorted((entry.name, entry.is_symlink(), entry.is_dir(follow_symlinks=False))
                 for entry in os.scandir(directory)))
print(os.lstat("inbox/large").st_size, os.path.relpath(os.path.realpath("inbox/large")))
print(len(os.read(os.open("inbox/large", os.O_RDONLY | os.O_NOFOLLOW), 9_000_000)))""")
        self.assert_same_output_as_unisolated("""
            python3 scan.py; stat -c '%F %s' inbox/large; stat -c %F rows node_modules ~/.spool
            readlink inbox/large || echo not a link
            find ~/inbox ~/.spool -type f | wc -l
            find . -type f -printf '%p %s %m %T@\\n' | sort; find . -printf '%y %m %p\\n' | sort
            tar -c inbox | wc -c""")

    def test_a_listed_directory_shows_later_changes(self):
        self.create_uncopied_inputs()
        lines = self.run_isolated("""
            ls rows | wc -l; rm rows/1*; find rows -type f | wc -l
            cp inbox/large node_modules/a; gzip inbox/large; ls inbox
            python3 -c 'import shutil; shutil.rmtree("node_modules")'
            rm -r rows ~/inbox/nested inbox; ls . ~/inbox | grep -v :""")
        self.assertEqual(lines, ["2100", "989", "fifo", "large.gz", "link", "nested", "", "large"])

    def test_a_parent_directory_with_many_entries_is_complete(self):
        self.project = self.create_directory(self.external_directory / "project")
        for index in range(300):
            self.create_file(f"../{index}")
        self.assertEqual(self.run_isolated("cat ../7; find .. -type f | wc -l"), ["real", "300"])

    @needs_test_namespaces
    def test_directories_beside_a_mount_can_be_removed_and_renamed(self):
        volume = self.create_directory(self.project / "volume")
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", volume], check=True)
        self.addCleanup(subprocess.run, ["umount", volume], check=True)
        for name in ("build/a/b", "build/c", "cache/a/b", "inbox/a", "log", "volume/old/a", "to/a"):
            self.create_file(name)
        self.create_directory(self.project / "empty")
        lines = self.run_isolated("""
            rm -rf build volume/old; rmdir empty; cp log to; rm log; mkdir build
            python3 -c 'import shutil; shutil.rmtree("cache")'
            python3 -c 'import os; os.rename("inbox", "done")'
            find . | sort""")
        self.assertEqual(lines[:8], [".", "./build", "./done", "./done/a", "./to", "./to/a",
                                     "./to/log", "./volume"])

    @needs_test_namespaces
    def test_the_project_may_have_mounts_inside_and_be_read_only(self):
        volume = self.create_directory(self.project / "volume")
        self.create_file("top")
        self.create_file("source/code")
        for arguments in (["--bind", "-o", "ro", self.project, self.project],
                          ["-t", "tmpfs", "tmpfs", volume]):
            subprocess.run(["mount", *arguments], check=True)
            self.addCleanup(subprocess.run, ["umount", arguments[-1]], check=True)
        self.create_file("volume/data")
        lines = self.run_isolated("""
            for name in top source/code volume/data new; do echo x >> $name; done
            mv top old; cat old source/code volume/data new""")
        self.assertEqual(lines[:7], ["real", "x"] * 3 + ["x"])

    @needs_host_root
    def test_world_writable_files_of_other_users_can_be_changed(self):
        for name in ("team/inbox/a", "team/done/b", "log"):
            self.create_file(name)
        for path in self.project.rglob("*"):
            os.chown(path, UNPRIVILEGED_ID + 1, UNPRIVILEGED_ID + 1)
            path.chmod(0o777 if path.is_dir() else 0o666)
        move = "import os; os.rename('team/inbox/a', 'team/done/a')"
        lines = self.run_isolated(f'echo x >> log; python3 -c "{move}"; cat log team/done/a')
        self.assertEqual(lines[:3], ["real", "x", "real"])

    def test_multiprocessing_has_its_semaphores_and_shared_memory(self):
        self.create_file("pool.py", """from multiprocessing import Pool, shared_memory
with Pool(2) as pool:
    print(pool.map(abs, [-1, -2]))
first = shared_memory.SharedMemory(create=True, size=1)
first.buf[0] = 7
second = shared_memory.SharedMemory(first.name)
print(second.buf[0])
first.unlink()""")
        self.assertEqual(self.run_isolated("python3 pool.py"), ["[1, 2]", "7"])

    def test_bytecode_is_compiled_once_for_all_trials(self):
        names = [f"module{index}" for index in range(10)]
        for name in names:
            self.create_file(f"{name}.py", "")
        lines = self.run_isolated(f"""
            python3 -v -c 'import {", ".join(names)}' 2>&1 |
            grep -c 'module.*pyc matches' || true""", trial_count=2)
        self.assertEqual(lines, ["0", "10"])

    def test_a_go_cache_is_shared_if_the_user_has_none(self):
        lines = self.run_isolated("mkdir -p $GOCACHE; echo built >> $GOCACHE/x; wc -l < $GOCACHE/x",
                                  trial_count=2)
        self.assertEqual(lines, ["1", "2"])

    def test_home_may_be_missing_and_tmpdir_may_be_in_the_project(self):
        script = "echo x > $(mktemp); echo x > $PRIVATE/x; echo fine"
        self.environment["TMPDIR"] = str(self.create_directory(self.project / "tmp"))
        self.assertEqual(self.run_isolated(script)[0], "fine")
        self.environment["HOME"] = "/nonexistent"
        self.assertEqual(self.run_isolated(script)[0], "fine")

    def test_installed_bytecode_is_used(self):
        self.create_file("module.py", "")
        subprocess.run(["python3", "-m", "compileall", "-q", self.project], check=True,
                       env=self.environment)
        lines = self.run_isolated(
            "python3 -v -c 'import module' 2>&1 | grep -c 'module.*pyc matches'")
        self.assertEqual(lines, ["1"])


@for_levels("namespaces")
class WithNamespaces:
    def test_the_agent_may_write_wherever_its_user_could(self):
        self.create_file(self.external_directory / "seen")
        name = self.root_directory.name
        lines = self.run_isolated(f"""
            cd $EXTERNAL_DIRECTORY; echo x >> seen; cat seen
            echo y > /dev/shm/{name}; echo z > /var/tmp/{name}""")
        self.assertEqual(lines, ["real", "x", f"wrote {self.external_directory}/seen 7",
                                 f"wrote /dev/shm/{name} 2", f"wrote /var/tmp/{name} 2"])
        self.assertFalse(os.path.exists(f"/dev/shm/{name}") or os.path.exists(f"/var/tmp/{name}"))

    def test_a_tree_outside_the_project_can_be_removed(self):
        with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
            tree = self.create_directory(self.set_owner(Path(name)) / "tree")
            path = self.create_file(tree / "nested/file")
            self.assertEqual(self.run_isolated(f"rm -r {tree}; ls {name}"), [])
            self.assertTrue(path.exists())

    @needs_host_root
    def test_a_directory_under_another_users_directory_is_writable(self):
        (self.home / "theirs").mkdir()
        self.create_file("../theirs/mine/seen")
        self.assertEqual(self.run_isolated("cd ~/theirs/mine; echo x >> seen; cat seen")[:2],
                         ["real", "x"])

    def test_the_agent_cannot_change_the_mounts(self):
        lines = self.run_isolated("grep CapEff /proc/self/status")
        cap_sys_admin = 1 << 21
        self.assertEqual(int(lines[0].split()[1], 16) & cap_sys_admin, 0)


@for_levels("seccomp")
class WithSeccomp:
    def test_a_change_outside_the_view_is_denied_and_reported(self):
        changes = ["echo x >> {}", "rm {}", "mv {} .", "chmod 600 {}", "touch -c {}", "ln {} here",
                   "truncate -s 0 {}", "ln -s {} link; echo x > link", "mkdir {}.new"]
        paths = [self.create_file(self.external_directory / str(index))
                 for index in range(len(changes))]
        lines = self.run_isolated(*map(str.format, changes, paths), expected_status=1)
        denials = [line.removesuffix(".new") for line in lines if line.startswith("refused")]
        self.assertEqual(denials, [f"refused write {path}" for path in paths])

    def test_landlock_denies_a_write_that_the_supervisor_lets_continue(self):
        # The supervisor leaves paths under /proc to the kernel.
        path = self.create_file(self.external_directory / "seen")
        lines = self.run_isolated(f"echo x > /proc/self/root{path}", expected_status=1)
        self.assertIn("Permission denied", lines[0])

    def test_cross_directory_moves_on_linux_5_15_change_no_real_file(self):
        self.environment["EMULATE_LINUX_5_15"] = "1"
        outside = self.create_file(self.external_directory / "seen")
        self.create_file("inbox/a")
        self.create_file("move.py", f"""import os, tempfile
os.replace(tempfile.mkstemp()[1], 'state')
os.rename('inbox/a', 'a')
os.link('a', 'inbox/b')
os.rename('a', '{outside}')""")
        lines = self.run_isolated(
            f"python3 move.py 2>/dev/null || ls . inbox/; truncate -s 0 {outside}",
            expected_status=1)
        self.assertEqual(lines[:9], [f"refused write {outside}", ".:", "a", "inbox", "move.py",
                                     "state", "", "inbox/:", "b"])

    def test_signals_stay_in_the_trial_on_new_kernels_and_old(self):
        external_process = subprocess.Popen([*self.user_prefix, "sleep", "1000"])
        self.addCleanup(external_process.wait)
        self.addCleanup(external_process.kill)
        script = f"""sleep 1000 & kill -9 $!; wait $! 2>/dev/null || echo $?
                     kill {external_process.pid} 2>/dev/null || echo refused"""
        self.assertEqual(self.run_isolated(script), ["137", "refused"])
        self.environment["EMULATE_LINUX_5_15"] = "1"
        self.assertEqual(self.run_isolated(script), ["137", "refused"])
        self.assertIsNone(external_process.poll())

    def test_the_output_directory_is_not_copied(self):
        self.create_file("out/report.json")
        self.create_file("agent.py")
        self.assertEqual(self.run_isolated("ls"), ["agent.py"])


if __name__ == "__main__":
    main()
