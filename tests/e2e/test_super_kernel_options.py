"""SuperKernel options that change the launch or the manifest, and hidden inputs."""

from harness import graph, node
from test_super_kernels import SuperKernelTest, chain, member, scoped

DCCI = "__ASCENDC_SUPER_KERNEL_ENABLE_GM_GET_SET_VALUE_DCCI__"


def side_by_side(cores):
    return [member(core, ["x"], core=core, block_dim=count) for core, count in cores.items()]


class Options(SuperKernelTest):
    def test_feed_sync_all_gets_a_workspace_of_its_own(self):
        for nodes, options, size in [(chain(2, block_dim=8), "", 4096), (chain(3, block_dim=1), "", 512),
                                     (chain(4, block_dim=1), "", 1024), (chain(9, block_dim=1), "", 2048),
                                     (side_by_side({"aic": 4, "aiv": 3}), "", 2048),
                                     (side_by_side({"aic": 4, "aiv": 5}), "", 4096),
                                     (chain(2, block_dim=8), ":debug-aic-num=24:debug-aiv-num=48", 24576)]:
            self.build(scoped(nodes, "feed-sync-all=1" + options))
            self.assertTrue(self.work[0]["args_format"].endswith("}{ws0*}"))
            *others, last = self.work[0]["args"]
            self.assertEqual((last["kind"], last["size"], last.get("member")), ("workspace", size + 32, None))
            self.assertEqual([slot["token"] for slot in self.fused()[0]["slots"]], ["{ws0*}"])
            own = range(last["offset"], last["offset"] + last["size"])
            self.assertEqual([slot for slot in others if slot.get("offset") in own], [])
        self.omc("replay", "model.om", "--orders=2", "--output=replay")
        self.compile("model.om", name="again")
        self.omc("diff", "model.om", "again.om", "--addresses")

    def test_debug_numbers_set_the_launch(self):
        for cores, cube, vector, launch in [({"aiv": 8}, 0, 0, ("aiv", 8)), ({"aiv": 8}, 0, 40, ("aiv", 40)),
                                            ({"aiv": 8}, 4, 8, ("mix", 4)), ({"aic": 3}, 24, 0, ("aic", 24)),
                                            ({"aic": 4, "aiv": 2}, 6, 6, ("mix", 6))]:
            self.build(scoped(side_by_side(cores), f"debug-aic-num={cube}:debug-aiv-num={vector}"))
            self.assertEqual((self.work[0]["core"], self.work[0]["block_dim"]), launch)
        self.build(scoped(side_by_side({"aiv": 8}), "debug-aiv-num=40", "aclgraph"))
        self.assertEqual(self.work[0]["block_dim"], 8)

    def test_options_that_cannot_be_met_are_refused(self):
        for cores, options, cause in [
            ({"aiv": 8}, "debug-aic-num=3:debug-aiv-num=9", "'debug-aiv-num' are 3 and 9, but their ratio"),
            ({"aiv": 8}, "debug-aiv-num=49", "'debug-aiv-num' is 49.*give 8 to 48"),
            ({"aiv": 8}, "debug-aic-num=8", "'debug-aiv-num' is 0.*give 8 to 48"),
            ({"aic": 4, "aiv": 5}, "debug-aic-num=6:debug-aiv-num=6", "'debug-aiv-num' is 6.*give 8 to 48"),
            ({"aic": 4}, "debug-aic-num=25", "'debug-aic-num' is 25.*give 4 to 24"),
            ({"aiv": 8}, "profiling=1", "'profiling' makes the kernel read two"),
        ]:
            self.assertRegex(self.refusal(scoped(side_by_side(cores), options)), f"refused.json: scope 's': .*{cause}")
        self.assertRegex(self.refusal(scoped(chain(1), "dcci_after_kernel_end=a(", "aclgraph")),
                         r"'dcci-after-kernel-end' .*'a\(' is no regular expression")

    def test_which_members_get_the_cache_coherence_macro(self):
        nodes = [member("a", ["x"], op="Add", kernel="k"), member("b", ["a"], op="Mul")]
        for path, options, names in [
            ("ge", "", "ab"), ("ge", "dcci-before-kernel-start=Add", "b"), ("ge", "dcci-after-kernel-end=A.*", "ab"),
            ("ge", "dcci-disable-on-kernel=Sub,Mul", "a"), ("aclgraph", "", ""),
            ("aclgraph", "dcci-disable-on-kernel=other", "ab"), ("aclgraph", "dcci-before-kernel-start=Mul", ""),
            ("aclgraph", r"dcci-disable-on-kernel=other:dcci-after-kernel-end=Mu,add_\d+", "b"),
        ]:
            self.build(scoped(nodes, options, path, kernels={"k": {"symbol": "add_16"}}))
            self.assertEqual("".join(m["name"] for m in self.fused()[0]["members"] if DCCI in m["macros"]), names)

    def test_a_chip_without_super_kernels_leaves_the_scope_unfused(self):
        for chip in ("Ascend310P3", "Ascend910A", "KirinX90"):
            self.build(scoped(chain(2), "strict-scope-check=abort"), f"--soc_version={chip}")
            self.assertEqual([task["type"] for task in self.work], ["KERNEL"] * 2)
            self.assertEqual(self.warnings.count(f"scope 's' stays unfused: the {chip} has no SuperKernels"), 1)

    def test_a_fingerprint_of_the_first_release_links(self):
        self.write("sk.o", b"fused")
        for path, options, released, corrected in [
            ("ge", "",
             "d03a2c55dcd52a5b0c03f9a93d6ea4c58bfc45ed57b0a6faa5dedcdf46a6d6f2", True),
            ("aclgraph", "",
             "35df36f5896c9a3fa44cd29154441ab8b9e5abaf05191509879b25b69c72fa5c", False),
            ("ge", "dcci-disable-on-kernel=Op",
             "681bcc548a70a30a8868a66d79cae9f139d93bab086d1ab5ad2890e5434284b2", False),
            ("ge", "dcci-disable-on-kernel=Op:feed-sync-all=1",
             "32f50ac8a4927fc6b6a0c6fb60e60373ae1303e10aff0d1ade30944f5e83f5c1", True),
            ("ge", "dcci-disable-on-kernel=Op:debug-aiv-num=16",
             "7caa8cd882c0f187038fb800b62d1eaecf4cbc72872f11e316f66eccbba29d34", True),
        ]:
            kernels = {"sk_s_start_m0_end_m1": {"binary": "sk.o", "fingerprint": released}}
            self.build(scoped(chain(2, block_dim=8), options, path, kernels=kernels))
            fused = self.fused()[0]
            self.assertTrue(fused["linked"])
            self.assertEqual(fused["fingerprint"] != released, corrected)
            self.assertEqual(f"give the fingerprint {fused['fingerprint']}" in self.warnings, corrected)
            self.assertIn("is stale", self.refusal(scoped(chain(2, block_dim=4), options, path, kernels=kernels)))

    def test_it_also_links_where_the_first_release_ignored_metadata(self):
        self.write("k.o", b"member")
        self.write("sk.o", b"fused")
        meta = {"binFileName": "k", "kernelName": "k", "blockDim": 8, "supportSuperKernel": 1}
        for keys, released in [
            ({"magic": "RT_DEV_BINARY_MAGIC_ELF_AIVEC", "optionalInputMode": "gen_placeholder"},
             "4c7bd07ff7b2bf9fa11a17d6cb3f5535311a4f17331341059ce346cfd3431309"),
            ({"magic": "RT_DEV_BINARY_MAGIC_ELF", "coreType": "MIX", "taskRation": "0:1"},
             "947725bbd2e64bf1ebaa83bb9491467757c85f444e240dd0b617a9a1dd1617ec"),
        ]:
            self.write("k.json", {**meta, **keys})
            kernels = {"k": {"meta": "k.json"}, "sk_s_start_m0_end_m1": {"binary": "sk.o", "fingerprint": released}}
            self.build(scoped([member("m0", ["x", ""], kernel="k"), member("m1", ["m0"], kernel="k")], kernels=kernels))
            self.assertIn("has the fingerprint that omc 0.1.0 gave, and is linked", self.warnings)


def talker(name, group="tp", **fields):
    return node(name, ["x"], attrs={"group": group}, args="{hi.hcom0*}{i0*}{o0*}", **fields)


class HiddenInputs(SuperKernelTest):
    def test_a_plain_kernel_and_a_member_get_their_context(self):
        second = member("b", ["a"], attrs={"group_tp": "tp", "group_ep": "ep"}, args="{hi.hcom1*}{i0*}{o0*}")
        self.build(graph([talker("a"), second]))
        self.assertEqual([task["args_format"] for task in self.work],
                         ["{hi.hcom0*}{i0*}{o0*}", "{skn3ffts_addr}{skn3hi.hcom1*}{skn3i0*}{skn3o0*}"])
        self.assertEqual(self.work[0]["args"][0]["kind"], "runtime")

    def test_the_kernels_of_one_group_keep_their_order(self):
        nodes = [talker("a", stream="p"), talker("b", "ep", stream="q"), talker("c", stream="r")]
        self.build(graph(nodes, list("abc")))
        self.assertEqual([self.ended_before()[name] for name in "abc"], [set(), set(), {"a"}])

    def test_what_the_loader_would_refuse(self):
        beyond = member("a", ["x"], attrs={"group": "tp", "groups": 2}, args="{hi.hcom1*}")
        self.assertRegex(self.refusal(graph([beyond])), "member 'a': .*names 1 communication group;")
        self.assertRegex(self.refusal(graph([talker("a", attached_streams=["p", "q"])])),
                         "node 'a': .*at most one attached stream")
        self.build(graph([talker("a")]))
        self.write("edited.om", (self.folder / "model.om").read_bytes().replace(b"{hi.hcom0*}", b"{hi.hcom1*}"))
        self.assertIn("has 1 communication group,", self.omc("verify", "edited.om", status=1).stdout)
