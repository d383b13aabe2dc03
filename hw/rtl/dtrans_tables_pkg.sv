// Generated from src/base/numerics by `scripts/generate isa`. Do not edit.
package dtrans_tables_pkg;
  localparam logic [31:0] Reciprocal[64] = '{
    32'hfe088000, 32'hfe177e08, 32'hfe267c1f, 32'hfe337a45,
    32'hfe427878, 32'hfe4d76ba, 32'hfe5a7507, 32'hfe667361,
    32'hfe7171c7, 32'hfe7c7038, 32'hfe866eb4, 32'hfe906d3a,
    32'hfe9a6bca, 32'hfea36a64, 32'hfeab6907, 32'hfeb467b2,
    32'hfebd6666, 32'hfec46523, 32'hfecc63e7, 32'hfed362b3,
    32'hfeda6186, 32'hfee16060, 32'hfee85f41, 32'hfeee5e29,
    32'hfef55d17, 32'hfefa5c0c, 32'hff005b06, 32'hff055a06,
    32'hff0b590b, 32'hff105816, 32'hff155726, 32'hff1a563b,
    32'hff1f5555, 32'hff245474, 32'hff275398, 32'hff2d52bf,
    32'hff3051ec, 32'hff34511c, 32'hff395050, 32'hff3c4f89,
    32'hff404ec5, 32'hff434e05, 32'hff484d48, 32'hff4a4c90,
    32'hff4e4bda, 32'hff514b28, 32'hff544a79, 32'hff5849cd,
    32'hff5a4925, 32'hff5d487f, 32'hff6047dc, 32'hff63473c,
    32'hff65469f, 32'hff684604, 32'hff6b456c, 32'hff6d44d7,
    32'hff704444, 32'hff7243b4, 32'hff744326, 32'hff77429a,
    32'hff784211, 32'hff7b4189, 32'hff7d4104, 32'hff7f4081
  };
  localparam logic [31:0] InverseRoot[64] = '{
    32'hfe0c8000, 32'hfe227e0c, 32'hfe367c2e, 32'hfe4a7a64,
    32'hfe5c78ae, 32'hfe6c770a, 32'hfe7c7576, 32'hfe8b73f2,
    32'hfe98727d, 32'hfea57115, 32'hfeb26fba, 32'hfebd6e6c,
    32'hfec76d29, 32'hfed26bf0, 32'hfedc6ac2, 32'hfee5699e,
    32'hfeee6883, 32'hfef56771, 32'hfefe6666, 32'hff056564,
    32'hff0d6469, 32'hff136376, 32'hff196289, 32'hff2061a2,
    32'hff2660c2, 32'hff2b5fe8, 32'hff315f13, 32'hff365e44,
    32'hff3b5d7a, 32'hff405cb5, 32'hff455bf5, 32'hff485b3a,
    32'hfe9f5a82, 32'hfeae5921, 32'hfebc57cf, 32'hfeca568b,
    32'hfed75555, 32'hfee3542c, 32'hfeed530f, 32'hfef851fc,
    32'hff0250f4, 32'hff0b4ff6, 32'hff134f01, 32'hff1c4e14,
    32'hff234d30, 32'hff2b4c53, 32'hff314b7e, 32'hff384aaf,
    32'hff3e49e7, 32'hff434925, 32'hff4a4868, 32'hff4e47b2,
    32'hff544700, 32'hff594654, 32'hff5d45ad, 32'hff61450a,
    32'hff66446b, 32'hff6a43d1, 32'hff6d433b, 32'hff7142a8,
    32'hff754219, 32'hff78418e, 32'hff7c4106, 32'hff7e4082
  };
  localparam logic [31:0] Gelu[64] = '{
    32'hf99f8000, 32'hf9a5799f, 32'hf9b37344, 32'hf9c56cf7,
    32'hf9dd66bc, 32'hf9fd6099, 32'hfa205a96, 32'hfa4954b6,
    32'hfa764eff, 32'hfaa74975, 32'hfadb441c, 32'hfb133ef7,
    32'hfb4d3a0a, 32'hfb893557, 32'hfbc530e0, 32'hfc032ca5,
    32'hfc4028a8, 32'hfc7e24e8, 32'hfcbb2166, 32'hfcf71e21,
    32'hfd301b18, 32'hfd691848, 32'hfda015b1, 32'hfdd31351,
    32'hfe051124, 32'hfe330f29, 32'hfe600d5c, 32'hfe890bbc,
    32'hfeb00a45, 32'hfed308f5, 32'hfef507c8, 32'hff1306bd,
    32'hff2e05d0, 32'hff4804fe, 32'hff5f0446, 32'hff7303a5,
    32'hff860318, 32'hff96029e, 32'hffa50234, 32'hffb201d9,
    32'hffbe018b, 32'hffc70149, 32'hffd00110, 32'hffd800e0,
    32'hffde00b8, 32'hffe40096, 32'hffe9007a, 32'hffec0063,
    32'hfff1004f, 32'hfff30040, 32'hfff50033, 32'hfff80028,
    32'hfff90020, 32'hfffa0019, 32'hfffc0013, 32'hfffd000f,
    32'hfffd000c, 32'hfffe0009, 32'hfffe0007, 32'hffff0005,
    32'hffff0004, 32'hffff0003, 32'h00000002, 32'hfffe0002
  };
  localparam logic [31:0] Silu[64] = '{
    32'hf0158000, 32'hf0927015, 32'hf17a60a7, 32'hf2b85221,
    32'hf42a44d9, 32'hf5b03903, 32'hf7332eb3, 32'hf89e25e6,
    32'hf9e51e84, 32'hfb021869, 32'hfbf7136b, 32'hfcc20f62,
    32'hfd6a0c24, 32'hfdf3098e, 32'hfe610781, 32'hfeb905e2,
    32'hfeff049b, 32'hff36039a, 32'hff6202d0, 32'hff850232,
    32'hff9f01b7, 32'hffb50156, 32'hffc5010b, 32'hffd200d0,
    32'hffdc00a2, 32'hffe4007e, 32'hffeb0062, 32'hffef004d,
    32'hfff3003c, 32'hfff5002f, 32'hfff80024, 32'hfffa001c,
    32'hfffb0016, 32'hfffc0011, 32'hfffd000d, 32'hfffe000a,
    32'hfffe0008, 32'hffff0006, 32'hffff0005, 32'hffff0004,
    32'hffff0003, 32'h00000002, 32'hffff0002, 32'h00000001,
    32'h00000001, 32'h00000001, 32'h00000001, 32'hffff0001,
    32'h00000000, 32'h00000000, 32'h00000000, 32'h00000000,
    32'h00000000, 32'h00000000, 32'h00000000, 32'h00000000,
    32'h00000000, 32'h00000000, 32'h00000000, 32'h00000000,
    32'h00000000, 32'h00000000, 32'h00000000, 32'h00000000
  };
  localparam logic [31:0] ErfGelu[64] = '{
    32'hf99f8000, 32'hf9a5799f, 32'hf9b27344, 32'hf9c56cf6,
    32'hf9de66bb, 32'hf9fc6099, 32'hfa1f5a95, 32'hfa4854b4,
    32'hfa754efc, 32'hfaa74971, 32'hfada4418, 32'hfb123ef2,
    32'hfb4c3a04, 32'hfb873550, 32'hfbc530d7, 32'hfc022c9c,
    32'hfc3f289e, 32'hfc7e24dd, 32'hfcba215b, 32'hfcf71e15,
    32'hfd311b0c, 32'hfd69183d, 32'hfda015a6, 32'hfdd41346,
    32'hfe06111a, 32'hfe350f20, 32'hfe620d55, 32'hfe8a0bb7,
    32'hfeb20a41, 32'hfed508f3, 32'hfef607c8, 32'hff1506be,
    32'hff3005d3, 32'hff4a0503, 32'hff60044d, 32'hff7403ad,
    32'hff870321, 32'hff9702a8, 32'hffa6023f, 32'hffb201e5,
    32'hffbe0197, 32'hffc70155, 32'hffd0011c, 32'hffd700ec,
    32'hffde00c3, 32'hffe300a1, 32'hffe80084, 32'hffec006c,
    32'hfff00058, 32'hfff20048, 32'hfff5003a, 32'hfff7002f,
    32'hfff80026, 32'hfffa001e, 32'hfffb0018, 32'hfffc0013,
    32'hfffd000f, 32'hfffd000c, 32'hfffe0009, 32'hffff0007,
    32'hffff0006, 32'hfffe0005, 32'h00000003, 32'hfffd0003
  };
  localparam logic [31:0] Tanh[64] = '{
    32'hf8038000, 32'hf8127803, 32'hf8327015, 32'hf8606847,
    32'hf89a60a7, 32'hf8e05941, 32'hf9315221, 32'hf9874b52,
    32'hf9e544d9, 32'hfa453ebe, 32'hfaa73903, 32'hfb0933aa,
    32'hfb6b2eb3, 32'hfbc82a1e, 32'hfc2425e6, 32'hfc7a220a,
    32'hfccc1e84, 32'hfd191b50, 32'hfd601869, 32'hfda215c9,
    32'hfde0136b, 32'hfe17114b, 32'hfe4a0f62, 32'hfe780dac,
    32'hfea20c24, 32'hfec80ac6, 32'hfeea098e, 32'hff090878,
    32'hff240781, 32'hff3d06a5, 32'hff5305e2, 32'hff660535,
    32'hff77049b, 32'hff880412, 32'hff95039a, 32'hffa1032f,
    32'hffac02d0, 32'hffb6027c, 32'hffbf0232, 32'hffc601f1,
    32'hffcc01b7, 32'hffd30183, 32'hffd80156, 32'hffdd012e,
    32'hffe1010b, 32'hffe400ec, 32'hffe800d0, 32'hffea00b8,
    32'hffed00a2, 32'hffef008f, 32'hfff1007e, 32'hfff3006f,
    32'hfff50062, 32'hfff60057, 32'hfff7004d, 32'hfff80044,
    32'hfff9003c, 32'hfffa0035, 32'hfffa002f, 32'hfffb0029,
    32'hfffc0024, 32'hfffc0020, 32'hfffd001c, 32'hffe70019
  };
  localparam logic [6:0] SoftmaxPowers[64] = '{
    7'h40, 7'h41, 7'h42, 7'h42,
    7'h43, 7'h44, 7'h45, 7'h45,
    7'h46, 7'h47, 7'h48, 7'h48,
    7'h49, 7'h4a, 7'h4b, 7'h4c,
    7'h4d, 7'h4d, 7'h4e, 7'h4f,
    7'h50, 7'h51, 7'h52, 7'h53,
    7'h53, 7'h54, 7'h55, 7'h56,
    7'h57, 7'h58, 7'h59, 7'h5a,
    7'h5b, 7'h5c, 7'h5d, 7'h5e,
    7'h5f, 7'h60, 7'h61, 7'h62,
    7'h63, 7'h64, 7'h65, 7'h67,
    7'h68, 7'h69, 7'h6a, 7'h6b,
    7'h6c, 7'h6d, 7'h6f, 7'h70,
    7'h71, 7'h72, 7'h73, 7'h75,
    7'h76, 7'h77, 7'h79, 7'h7a,
    7'h7b, 7'h7d, 7'h7e, 7'h7f
  };
  localparam logic [31:0] Exp2Series[8] = '{
    32'h377fe5fe, 32'h39218489, 32'h3aaec3ff, 32'h3c1d955b,
    32'h3d635847, 32'h3e75fdf0, 32'h3f317218, 32'h3f800000
  };
  localparam logic [31:0] LogNodes[9] = '{
    32'h3bf8e8e7, 32'h3d8930a3, 32'h3e36e48b, 32'h3ea8715e,
    32'h3f000000, 32'h3f2bc751, 32'h3f5246dd, 32'h3f6ed9ec,
    32'h3f7e0e2e
  };
  localparam logic [31:0] LogDifferences[9] = '{
    32'h3fb7f796, 32'hbf2fed09, 32'h3ecde60d, 32'hbe727cb4,
    32'h3e0770c6, 32'hbd8d7c00, 32'h3d0b248a, 32'hbc831cc3,
    32'h3bf25521
  };
endpackage
