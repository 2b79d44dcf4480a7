<abi-corpus version='2.1' architecture='elf-amd-x86_64' soname='libtally-report.so.1'>
  <elf-needed>
    <dependency name='libdw.so.1'/>
    <dependency name='libelf.so.1'/>
    <dependency name='libzstd.so.1'/>
    <dependency name='libc.so.6'/>
  </elf-needed>
  <elf-function-symbols>
    <elf-symbol name='tally_recording_open' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_symbols_close' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_symbols_follow' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_symbols_frames' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_symbols_note' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_symbols_open' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='open.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='8128' id='e1cbc54f'>
      <subrange length='1016' type-id='f0981eeb' id='f2832727'/>
    </array-type-def>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <class-decl name='tally_error' size-in-bits='8192' is-struct='yes' visibility='default' id='28339d18'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='code' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='system_errno' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='message' type-id='e1cbc54f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_recording_opts' size-in-bits='192' is-struct='yes' visibility='default' id='6521e5d4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='path' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='fd' type-id='95e97e5e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='6521e5d4' const='yes' id='591c9699'/>
    <pointer-type-def type-id='591c9699' size-in-bits='64' id='fb013bc9'/>
    <pointer-type-def type-id='28339d18' size-in-bits='64' id='a6eff26e'/>
    <pointer-type-def type-id='26575c1d' size-in-bits='64' id='f858f0bd'/>
    <pointer-type-def type-id='f858f0bd' size-in-bits='64' id='8b02bdb5'/>
    <function-decl name='tally_recording_open' mangled-name='tally_recording_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_recording_open@@TALLY_1.0'>
      <parameter type-id='8b02bdb5' name='samples'/>
      <parameter type-id='fb013bc9' name='opts'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <class-decl name='tally_samples' is-struct='yes' visibility='default' is-declaration-only='yes' id='26575c1d'/>
  </abi-instr>
  <abi-instr address-size='64' path='public.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <enum-decl name='binary_kind' id='a5d0f3a0'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='BINARY_NAMELESS' value='0'/>
      <enumerator name='BINARY_FILE' value='1'/>
      <enumerator name='BINARY_VDSO' value='2'/>
      <enumerator name='BINARY_JIT' value='3'/>
      <enumerator name='BINARY_JITDUMP' value='4'/>
      <enumerator name='BINARY_KERNEL' value='5'/>
      <enumerator name='BINARY_MODULE' value='6'/>
      <enumerator name='BINARY_GENERATED' value='7'/>
    </enum-decl>
    <array-type-def dimensions='1' type-id='95e97e5e' size-in-bits='64' id='e4266c7e'>
      <subrange length='2' type-id='f0981eeb' id='52efc4ef'/>
    </array-type-def>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <array-type-def dimensions='1' type-id='21bdfd24' size-in-bits='3145728' id='b757d9a2'>
      <subrange length='16384' type-id='f0981eeb' id='b2964699'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='b59d7dce' size-in-bits='320' id='755241da'>
      <subrange length='5' type-id='f0981eeb' id='53010e10'/>
    </array-type-def>
    <class-decl name='binary' size-in-bits='1536' is-struct='yes' visibility='default' id='fcda1094'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kind' type-id='a5d0f3a0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='path' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='build_id' type-id='71efc866' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='device' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='inode' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='stamp' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='pid' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='runtime' type-id='8bfa85ce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='has_code' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='712'>
        <var-decl name='located' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='720'>
        <var-decl name='loaded' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='728'>
        <var-decl name='missing' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='736'>
        <var-decl name='has_no_map' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='744'>
        <var-decl name='is_not_elf' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='held' type-id='0287ef05' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='image' type-id='18d7b670' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='dump' type-id='40fcaf1c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='bytes' type-id='354f7eb9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='symtab' type-id='13b0d27b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='sites' type-id='797c4819' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='data_name' type-id='41c79004' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='debuginfod' size-in-bits='192' is-struct='yes' visibility='default' id='fd826e18'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='library' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='handle' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='has_failed' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='kernel_symbols' size-in-bits='576' is-struct='yes' visibility='default' id='9eb64dce'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='space' type-id='a20dd97d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='binary' type-id='8f0a54e2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='anchor' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='anchor_address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='loaded' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='slide' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='symtab' type-id='13b0d27b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='placeholder' size-in-bits='2176' is-struct='yes' visibility='default' id='db7986f2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='site' type-id='bf4c3c46' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='frame' type-id='61709e80' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='binary' type-id='fcda1094' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sampled_process' size-in-bits='384' is-struct='yes' visibility='default' id='e0686037'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='space' type-id='a20dd97d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='pid' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='is_new' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='runtime' type-id='8bfa85ce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='perf_map' type-id='8f0a54e2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='jitdump' type-id='8f0a54e2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='note' type-id='f0981eec' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sampled_thread' size-in-bits='192' is-struct='yes' visibility='default' id='a1cdfbae'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='pid' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='process' type-id='7e5a160f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='site' size-in-bits='448' is-struct='yes' visibility='default' id='bf4c3c46'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='binary' type-id='8f0a54e2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='number' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='is_code' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='168'>
        <var-decl name='has_name' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='name' type-id='41c79004' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='frames' type-id='20c1ddad' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='frame_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='rules' type-id='37ede6cd' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='site_cache_entry' size-in-bits='192' is-struct='yes' visibility='default' id='21bdfd24'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='generation' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='site' type-id='deba476c' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='site_frame' size-in-bits='192' is-struct='yes' visibility='default' id='61709e80'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='41c79004' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='file' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='line' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='inlined' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='symbol_name' size-in-bits='256' is-struct='yes' visibility='default' id='fd866b59'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='linker' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='brief' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='full' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='shown' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_branch' size-in-bits='192' is-struct='yes' visibility='default' id='7ae00d7e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='from' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='to' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='cycles' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_build_id' size-in-bits='168' is-struct='yes' visibility='default' id='71efc866'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8'>
        <var-decl name='bytes' type-id='013f0a7a' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_data_source' size-in-bits='64' is-struct='yes' visibility='default' id='8eb6e9d6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='access' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8'>
        <var-decl name='level' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16'>
        <var-decl name='tlb' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='24'>
        <var-decl name='missed' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='remote' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='40'>
        <var-decl name='modified' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='48'>
        <var-decl name='locked' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='56'>
        <var-decl name='reserved' type-id='b96825af' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_frame' size-in-bits='384' is-struct='yes' visibility='default' id='5a80137f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='dso' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='path' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='function' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='file' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='line' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='inlined' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_origin' size-in-bits='576' is-struct='yes' visibility='default' id='b9f5b218'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='architecture' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='host' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='kernel_release' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='cpu_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='cpu_id' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='command' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='written_ns' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='time_in_ticks' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='recording_id' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_sample' size-in-bits='1728' is-struct='yes' visibility='default' id='8e0879fc'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='fields' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='event' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='ring' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='cpu' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='pid' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='tid' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='time' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='period' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='call_chain' type-id='713a56f5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='depth' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='kernel_depth' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='data_address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='physical_address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='page_size' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='latency' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='data_source' type-id='8eb6e9d6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='branches' type-id='409e939b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='branch_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='user' type-id='cdeac0af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='raw' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='raw_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='ibs' type-id='f636abba' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='truncated_at' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1664'>
        <var-decl name='calls' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_symbols' size-in-bits='3155904' is-struct='yes' visibility='default' id='b26cde8f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='opts' type-id='820a958e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='arena' type-id='ad6c4610' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='texts' type-id='f99bf42e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='folders' type-id='e4266c7e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='debug_path' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='copies' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='recording_id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='is_recording' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='debuginfod' type-id='fd826e18' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='threads' type-id='797c4819' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1728'>
        <var-decl name='processes' type-id='797c4819' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1920'>
        <var-decl name='kernel' type-id='9eb64dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2496'>
        <var-decl name='last_generation' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2560'>
        <var-decl name='sampled_process' type-id='7e5a160f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2624'>
        <var-decl name='sample_time' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2688'>
        <var-decl name='binary_keys' type-id='f99bf42e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3200'>
        <var-decl name='binaries' type-id='e7f43f72' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3392'>
        <var-decl name='names' type-id='797c4819' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3584'>
        <var-decl name='first_names' type-id='797c4819' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3776'>
        <var-decl name='sites' type-id='e7f43f73' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3968'>
        <var-decl name='site_cache' type-id='b757d9a2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3149696'>
        <var-decl name='unknown' type-id='db7986f2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3151872'>
        <var-decl name='truncated' type-id='db7986f2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3154048'>
        <var-decl name='no_process' type-id='e0686037' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3154432'>
        <var-decl name='no_thread' type-id='a1cdfbae' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3154624'>
        <var-decl name='keeps_site' type-id='ccfde875' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3154688'>
        <var-decl name='keeps_site_context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3154752'>
        <var-decl name='stack' type-id='e7f43f73' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3154944'>
        <var-decl name='public_frames' type-id='e7f43f74' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3155136'>
        <var-decl name='unwound' type-id='e7f43f75' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3155328'>
        <var-decl name='notes' type-id='eae6326c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3155584'>
        <var-decl name='unnamed_processes' type-id='755241da' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_symbols_opts' size-in-bits='384' is-struct='yes' visibility='default' id='820a958e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='origin' type-id='d53687dd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='root' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='debug_folder' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='kallsyms' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_user_state' size-in-bits='320' is-struct='yes' visibility='default' id='cdeac0af'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='register_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='registers' type-id='713a56f5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='stack' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='stack_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='word_size' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__' size-in-bits='192' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f72'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='items' type-id='f54376d8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='capacity' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__1' size-in-bits='192' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f73'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='items' type-id='e53e3332' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='capacity' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__3' size-in-bits='192' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f74'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='items' type-id='20075967' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='capacity' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__4' size-in-bits='192' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f75'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='items' type-id='5d6479ae' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='capacity' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c'/>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <array-type-def dimensions='1' type-id='b96825af' size-in-bits='160' id='013f0a7a'>
      <subrange length='20' type-id='f0981eeb' id='fdca39cf'/>
    </array-type-def>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <pointer-type-def type-id='fcda1094' size-in-bits='64' id='8f0a54e2'/>
    <pointer-type-def type-id='8f0a54e2' size-in-bits='64' id='f54376d8'/>
    <pointer-type-def type-id='60771b41' size-in-bits='64' id='ccfde875'/>
    <qualified-type-def type-id='4efe9f93' const='yes' id='7bc1bb90'/>
    <pointer-type-def type-id='7bc1bb90' size-in-bits='64' id='8bfa85ce'/>
    <qualified-type-def type-id='61709e80' const='yes' id='3aaf2b95'/>
    <pointer-type-def type-id='3aaf2b95' size-in-bits='64' id='20c1ddad'/>
    <qualified-type-def type-id='fd866b59' const='yes' id='6c854246'/>
    <pointer-type-def type-id='6c854246' size-in-bits='64' id='41c79004'/>
    <qualified-type-def type-id='7ae00d7e' const='yes' id='48ac8af3'/>
    <pointer-type-def type-id='48ac8af3' size-in-bits='64' id='409e939b'/>
    <qualified-type-def type-id='5a80137f' const='yes' id='5c40a2e0'/>
    <pointer-type-def type-id='5c40a2e0' size-in-bits='64' id='03c043fe'/>
    <pointer-type-def type-id='03c043fe' size-in-bits='64' id='bbaac6bc'/>
    <qualified-type-def type-id='7de818b5' const='yes' id='c00f61b4'/>
    <pointer-type-def type-id='c00f61b4' size-in-bits='64' id='f636abba'/>
    <qualified-type-def type-id='b9f5b218' const='yes' id='1fc6f6e5'/>
    <pointer-type-def type-id='1fc6f6e5' size-in-bits='64' id='d53687dd'/>
    <qualified-type-def type-id='8e0879fc' const='yes' id='99215a31'/>
    <pointer-type-def type-id='99215a31' size-in-bits='64' id='2a80d881'/>
    <qualified-type-def type-id='b26cde8f' const='yes' id='92cd0548'/>
    <pointer-type-def type-id='92cd0548' size-in-bits='64' id='7abf7946'/>
    <qualified-type-def type-id='820a958e' const='yes' id='1231077b'/>
    <pointer-type-def type-id='1231077b' size-in-bits='64' id='f42e8483'/>
    <qualified-type-def type-id='9c313c2d' const='yes' id='c3b7ba7d'/>
    <pointer-type-def type-id='c3b7ba7d' size-in-bits='64' id='713a56f5'/>
    <qualified-type-def type-id='002ac4a6' const='yes' id='ea86de29'/>
    <pointer-type-def type-id='ea86de29' size-in-bits='64' id='354f7eb9'/>
    <qualified-type-def type-id='02217c28' const='yes' id='24453235'/>
    <pointer-type-def type-id='24453235' size-in-bits='64' id='37ede6cd'/>
    <pointer-type-def type-id='24c197d5' size-in-bits='64' id='0287ef05'/>
    <pointer-type-def type-id='9dd5cbd2' size-in-bits='64' id='18d7b670'/>
    <pointer-type-def type-id='987be2e6' size-in-bits='64' id='40fcaf1c'/>
    <pointer-type-def type-id='e0686037' size-in-bits='64' id='7e5a160f'/>
    <pointer-type-def type-id='bf4c3c46' size-in-bits='64' id='deba476c'/>
    <pointer-type-def type-id='deba476c' size-in-bits='64' id='e53e3332'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='28e2b03d' size-in-bits='64' id='a20dd97d'/>
    <pointer-type-def type-id='5a80137f' size-in-bits='64' id='20075967'/>
    <pointer-type-def type-id='b26cde8f' size-in-bits='64' id='54ff6627'/>
    <pointer-type-def type-id='54ff6627' size-in-bits='64' id='db0da677'/>
    <pointer-type-def type-id='9c313c2d' size-in-bits='64' id='5d6479ae'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <class-decl name='image' is-struct='yes' visibility='default' is-declaration-only='yes' id='9dd5cbd2'/>
    <class-decl name='jitdump' is-struct='yes' visibility='default' is-declaration-only='yes' id='987be2e6'/>
    <class-decl name='tally_ibs_sample' is-struct='yes' visibility='default' is-declaration-only='yes' id='7de818b5'/>
    <class-decl name='unwind_rules' is-struct='yes' visibility='default' is-declaration-only='yes' id='02217c28'/>
    <type-decl name='void' id='48b5725f'/>
    <class-decl name='arena' is-struct='yes' visibility='default' is-declaration-only='yes' id='ad6c4610'/>
    <class-decl name='interner' is-struct='yes' visibility='default' is-declaration-only='yes' id='f99bf42e'/>
    <class-decl name='map' is-struct='yes' visibility='default' is-declaration-only='yes' id='797c4819'/>
    <class-decl name='warnings' is-struct='yes' visibility='default' is-declaration-only='yes' id='eae6326c'/>
    <class-decl name='held_file' is-struct='yes' visibility='default' is-declaration-only='yes' id='24c197d5'/>
    <class-decl name='runtime' is-struct='yes' visibility='default' is-declaration-only='yes' id='4efe9f93'/>
    <function-decl name='tally_symbols_open' mangled-name='tally_symbols_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_symbols_open@@TALLY_1.0'>
      <parameter type-id='db0da677' name='symbols'/>
      <parameter type-id='f42e8483' name='opts'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_symbols_frames' mangled-name='tally_symbols_frames' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_symbols_frames@@TALLY_1.0'>
      <parameter type-id='54ff6627' name='symbols'/>
      <parameter type-id='2a80d881' name='sample'/>
      <parameter type-id='bbaac6bc' name='frames'/>
      <parameter type-id='78c01427' name='count'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_symbols_note' mangled-name='tally_symbols_note' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_symbols_note@@TALLY_1.0'>
      <parameter type-id='7abf7946' name='symbols'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='tally_symbols_close' mangled-name='tally_symbols_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_symbols_close@@TALLY_1.0'>
      <parameter type-id='54ff6627' name='symbols'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <class-decl name='space' is-struct='yes' visibility='default' is-declaration-only='yes' id='28e2b03d'/>
    <class-decl name='symtab' is-struct='yes' visibility='default' is-declaration-only='yes' id='13b0d27b'/>
    <function-type size-in-bits='64' id='60771b41'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='deba476c'/>
      <return type-id='c894953d'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='tasks.c' language='LANG_C11'>
    <enum-decl name='tally_record_kind' id='bd5d6fe1'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TALLY_RECORD_SAMPLE' value='0'/>
      <enumerator name='TALLY_RECORD_MAPPING' value='1'/>
      <enumerator name='TALLY_RECORD_FORK' value='2'/>
      <enumerator name='TALLY_RECORD_NAME' value='3'/>
      <enumerator name='TALLY_RECORD_EXIT' value='4'/>
      <enumerator name='TALLY_RECORD_LOST' value='5'/>
      <enumerator name='TALLY_RECORD_THROTTLE' value='6'/>
      <enumerator name='TALLY_RECORD_CALLS' value='7'/>
      <enumerator name='TALLY_RECORD_CONTEXT' value='8'/>
    </enum-decl>
    <class-decl name='tally_mapping' size-in-bits='704' is-struct='yes' visibility='default' id='bbe85980'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='pid' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='ring' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='start' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='size' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='path' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='executable' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='328'>
        <var-decl name='generated' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='336'>
        <var-decl name='build_id' type-id='71efc866' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='device' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='inode' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='stamp' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_record' size-in-bits='1856' is-struct='yes' visibility='default' id='0da3807b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kind' type-id='bd5d6fe1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='time' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='' type-id='ac5ab595' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_task' size-in-bits='256' is-struct='yes' visibility='default' id='ac067813'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='pid' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='tid' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='parent_pid' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='parent_tid' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='exec' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <union-decl name='__anonymous_union__' size-in-bits='1728' is-anonymous='yes' visibility='default' id='ac5ab595'>
      <data-member access='public'>
        <var-decl name='sample' type-id='8e0879fc' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='mapping' type-id='bbe85980' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='task' type-id='ac067813' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='lost' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </union-decl>
    <qualified-type-def type-id='0da3807b' const='yes' id='33685aba'/>
    <pointer-type-def type-id='33685aba' size-in-bits='64' id='7d4690b0'/>
    <function-decl name='tally_symbols_follow' mangled-name='tally_symbols_follow' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_symbols_follow@@TALLY_1.0'>
      <parameter type-id='54ff6627' name='symbols'/>
      <parameter type-id='7d4690b0' name='record'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
