<abi-corpus version='2.1' architecture='elf-amd-x86_64' soname='libtally.so.1'>
  <elf-needed>
    <dependency name='libc.so.6'/>
  </elf-needed>
  <elf-function-symbols>
    <elf-symbol name='tally_decode' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_decoding_free' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_diagnosis_close' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_diagnosis_count' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_diagnosis_get' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_diagnosis_open' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_event_kind_name' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_health_name' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_histogram_add' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_ibs_add' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_ibs_close' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_ibs_counts' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_ibs_decode' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_ibs_decode_raw' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_ibs_event' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_ibs_event_count' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_ibs_event_find' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_ibs_field' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_ibs_field_named' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_ibs_open' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_ibs_processor' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_ibs_register_name' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_itanium_code' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_itanium_name' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_itanium_next' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_level_name' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_list_close' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_list_count' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_list_get' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_list_open' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_perfmon_open' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_plan_free' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_plan_make' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_pmc_close' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_pmc_info' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_pmc_open' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_pmc_read' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_pmc_simulate' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_pmc_startstop' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_pmu_close' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_pmu_describe' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_pmu_elapsed' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_pmu_model' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_pmu_open' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_pmu_overflowed' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_quality_name' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_region_begin' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_region_begin_' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_region_end' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_region_end_' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_region_report' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_region_report_' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_rings_name' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_samples_close' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_samples_event' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_samples_event_count' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_samples_next' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_samples_next_record' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_samples_origin' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_samples_totals' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_schedule_close' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_schedule_open' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_schedule_pass' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_schedule_set_taken' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_schedule_start' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_schedule_stop' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_accumulate' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_add' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_add_metrics' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_close' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_configure' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_derivation' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_event_count' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_find' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_launch' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_metric_count' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_metrics' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_open' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_open_sampling' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_overflow' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_pass_count' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_read' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_read_counts' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_read_interval' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_read_thread' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_remove' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_reset' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_resume' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_sampling_fd' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_select_pass' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_start' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_stop' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_set_threads' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_source_name' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_tlb_name' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tally_version' version='TALLY_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='perfmon_buffer.c' language='LANG_C11'>
    <class-decl name='tally_perfmon_counter' size-in-bits='192' is-struct='yes' visibility='default' id='8db03026'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='event' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='pmds' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='number' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='scale' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_perfmon_opts' size-in-bits='448' is-struct='yes' visibility='default' id='dd1907b4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='model' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='bytes' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='byte_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='counters' type-id='740c2f75' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='counter_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='8db03026' const='yes' id='a447cffd'/>
    <pointer-type-def type-id='a447cffd' size-in-bits='64' id='740c2f75'/>
    <qualified-type-def type-id='dd1907b4' const='yes' id='7a7e4199'/>
    <pointer-type-def type-id='7a7e4199' size-in-bits='64' id='87c16cc9'/>
    <pointer-type-def type-id='26575c1d' size-in-bits='64' id='f858f0bd'/>
    <pointer-type-def type-id='f858f0bd' size-in-bits='64' id='8b02bdb5'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <function-decl name='tally_perfmon_open' mangled-name='tally_perfmon_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_perfmon_open@@TALLY_1.0'>
      <parameter type-id='8b02bdb5' name='samples'/>
      <parameter type-id='87c16cc9' name='opts'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <class-decl name='tally_samples' is-struct='yes' visibility='default' is-declaration-only='yes' id='26575c1d'/>
  </abi-instr>
  <abi-instr address-size='64' path='source.c' language='LANG_C11'>
    <enum-decl name='tally_level' id='6c5eee5f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TALLY_LEVEL_UNKNOWN' value='0'/>
      <enumerator name='TALLY_LEVEL_L1' value='1'/>
      <enumerator name='TALLY_LEVEL_FILL_BUFFER' value='2'/>
      <enumerator name='TALLY_LEVEL_L2' value='3'/>
      <enumerator name='TALLY_LEVEL_L3' value='4'/>
      <enumerator name='TALLY_LEVEL_L4' value='5'/>
      <enumerator name='TALLY_LEVEL_PEER_CACHE' value='6'/>
      <enumerator name='TALLY_LEVEL_DRAM' value='7'/>
      <enumerator name='TALLY_LEVEL_PERSISTENT' value='8'/>
      <enumerator name='TALLY_LEVEL_CXL' value='9'/>
      <enumerator name='TALLY_LEVEL_IO' value='10'/>
      <enumerator name='TALLY_LEVEL_UNCACHED' value='11'/>
    </enum-decl>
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
    <enum-decl name='tally_tlb' id='63866d1f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TALLY_TLB_UNKNOWN' value='0'/>
      <enumerator name='TALLY_TLB_HIT' value='1'/>
      <enumerator name='TALLY_TLB_L1' value='2'/>
      <enumerator name='TALLY_TLB_L2' value='3'/>
      <enumerator name='TALLY_TLB_MISS' value='4'/>
    </enum-decl>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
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
    <class-decl name='tally_ibs_registers' size-in-bits='1088' is-struct='yes' visibility='default' id='fbd6223b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='given' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='values' type-id='b316cf0d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_ibs_sample' size-in-bits='2432' is-struct='yes' visibility='default' id='7de818b5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='decoder' type-id='687c8535' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='void_reason' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='source' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='kind' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='has' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='data_address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='physical_address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='branch_target' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='period' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='latency' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='width' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='page_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='736'>
        <var-decl name='branch' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='data_source' type-id='8eb6e9d6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='registers' type-id='fbd6223b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1920'>
        <var-decl name='inner' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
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
    <class-decl name='tally_sample_totals' size-in-bits='320' is-struct='yes' visibility='default' id='f0347d3e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='samples' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='lost' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='throttled' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='skipped' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='trace_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_sampled_event' size-in-bits='320' is-struct='yes' visibility='default' id='beb432ef'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='pmu' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='source' type-id='1056d6ba' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='quality' type-id='3f863fc4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='attr' type-id='12dfbee8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='is_counted' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='264'>
        <var-decl name='has_call_graph' type-id='c894953d' visibility='default'/>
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
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='1024' id='b316cf0d'>
      <subrange length='16' type-id='f0981eeb' id='848d0938'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='512' id='c5d13f42'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='b96825af' size-in-bits='160' id='013f0a7a'>
      <subrange length='20' type-id='f0981eeb' id='fdca39cf'/>
    </array-type-def>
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
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <qualified-type-def type-id='e57536d9' const='yes' id='398e3652'/>
    <pointer-type-def type-id='398e3652' size-in-bits='64' id='12dfbee8'/>
    <qualified-type-def type-id='7ae00d7e' const='yes' id='48ac8af3'/>
    <pointer-type-def type-id='48ac8af3' size-in-bits='64' id='409e939b'/>
    <qualified-type-def type-id='d4a81f22' const='yes' id='7c12bb3d'/>
    <pointer-type-def type-id='7c12bb3d' size-in-bits='64' id='687c8535'/>
    <qualified-type-def type-id='7de818b5' const='yes' id='c00f61b4'/>
    <pointer-type-def type-id='c00f61b4' size-in-bits='64' id='f636abba'/>
    <qualified-type-def type-id='b9f5b218' const='yes' id='1fc6f6e5'/>
    <pointer-type-def type-id='1fc6f6e5' size-in-bits='64' id='d53687dd'/>
    <qualified-type-def type-id='0da3807b' const='yes' id='33685aba'/>
    <pointer-type-def type-id='33685aba' size-in-bits='64' id='7d4690b0'/>
    <pointer-type-def type-id='7d4690b0' size-in-bits='64' id='d015a26e'/>
    <qualified-type-def type-id='8e0879fc' const='yes' id='99215a31'/>
    <pointer-type-def type-id='99215a31' size-in-bits='64' id='2a80d881'/>
    <pointer-type-def type-id='2a80d881' size-in-bits='64' id='93d51531'/>
    <qualified-type-def type-id='f0347d3e' const='yes' id='4b98ed15'/>
    <pointer-type-def type-id='4b98ed15' size-in-bits='64' id='40bd7a2d'/>
    <qualified-type-def type-id='beb432ef' const='yes' id='9c281198'/>
    <pointer-type-def type-id='9c281198' size-in-bits='64' id='8513db36'/>
    <qualified-type-def type-id='26575c1d' const='yes' id='518115e6'/>
    <pointer-type-def type-id='518115e6' size-in-bits='64' id='1a355024'/>
    <qualified-type-def type-id='9c313c2d' const='yes' id='c3b7ba7d'/>
    <pointer-type-def type-id='c3b7ba7d' size-in-bits='64' id='713a56f5'/>
    <class-decl name='perf_event_attr' is-struct='yes' visibility='default' is-declaration-only='yes' id='e57536d9'/>
    <class-decl name='tally_ibs' is-struct='yes' visibility='default' is-declaration-only='yes' id='d4a81f22'/>
    <function-decl name='tally_samples_next_record' mangled-name='tally_samples_next_record' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_samples_next_record@@TALLY_1.0'>
      <parameter type-id='f858f0bd' name='samples'/>
      <parameter type-id='d015a26e' name='record'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_samples_close' mangled-name='tally_samples_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_samples_close@@TALLY_1.0'>
      <parameter type-id='f858f0bd' name='samples'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='tally_samples_next' mangled-name='tally_samples_next' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_samples_next@@TALLY_1.0'>
      <parameter type-id='f858f0bd' name='samples'/>
      <parameter type-id='93d51531' name='sample'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_samples_event_count' mangled-name='tally_samples_event_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_samples_event_count@@TALLY_1.0'>
      <parameter type-id='1a355024' name='samples'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='tally_samples_event' mangled-name='tally_samples_event' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_samples_event@@TALLY_1.0'>
      <parameter type-id='1a355024' name='samples'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='8513db36'/>
    </function-decl>
    <function-decl name='tally_samples_origin' mangled-name='tally_samples_origin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_samples_origin@@TALLY_1.0'>
      <parameter type-id='1a355024' name='samples'/>
      <return type-id='d53687dd'/>
    </function-decl>
    <function-decl name='tally_samples_totals' mangled-name='tally_samples_totals' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_samples_totals@@TALLY_1.0'>
      <parameter type-id='1a355024' name='samples'/>
      <return type-id='40bd7a2d'/>
    </function-decl>
    <function-decl name='tally_level_name' mangled-name='tally_level_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_level_name@@TALLY_1.0'>
      <parameter type-id='6c5eee5f' name='level'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='tally_tlb_name' mangled-name='tally_tlb_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_tlb_name@@TALLY_1.0'>
      <parameter type-id='63866d1f' name='tlb'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='pmc.c' language='LANG_C11'>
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
    <class-decl name='tally_pmc_setup' size-in-bits='320' is-struct='yes' visibility='default' id='f9c36858'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='event' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='counter' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='compare' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_pmu_info' size-in-bits='256' is-struct='yes' visibility='default' id='f607c63d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='model' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='title' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='counters' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='width' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='longest_period' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <qualified-type-def type-id='acb7ece2' const='yes' id='81e3bff5'/>
    <pointer-type-def type-id='81e3bff5' size-in-bits='64' id='58870c0d'/>
    <qualified-type-def type-id='f9c36858' const='yes' id='bb24949b'/>
    <pointer-type-def type-id='bb24949b' size-in-bits='64' id='4b9612a3'/>
    <qualified-type-def type-id='f607c63d' const='yes' id='9eb9f038'/>
    <pointer-type-def type-id='9eb9f038' size-in-bits='64' id='f0b4ec56'/>
    <pointer-type-def type-id='28339d18' size-in-bits='64' id='a6eff26e'/>
    <pointer-type-def type-id='acb7ece2' size-in-bits='64' id='5705b2f0'/>
    <pointer-type-def type-id='5705b2f0' size-in-bits='64' id='d7f88d2e'/>
    <pointer-type-def type-id='9c313c2d' size-in-bits='64' id='5d6479ae'/>
    <class-decl name='tally_pmc' is-struct='yes' visibility='default' is-declaration-only='yes' id='acb7ece2'/>
    <function-decl name='tally_pmc_open' mangled-name='tally_pmc_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_pmc_open@@TALLY_1.0'>
      <parameter type-id='d7f88d2e' name='pmc'/>
      <parameter type-id='95e97e5e' name='cpu'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_pmc_simulate' mangled-name='tally_pmc_simulate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_pmc_simulate@@TALLY_1.0'>
      <parameter type-id='d7f88d2e' name='pmc'/>
      <parameter type-id='80f4b756' name='model'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_pmc_close' mangled-name='tally_pmc_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_pmc_close@@TALLY_1.0'>
      <parameter type-id='5705b2f0' name='pmc'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='tally_pmc_info' mangled-name='tally_pmc_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_pmc_info@@TALLY_1.0'>
      <parameter type-id='58870c0d' name='pmc'/>
      <return type-id='f0b4ec56'/>
    </function-decl>
    <function-decl name='tally_pmc_startstop' mangled-name='tally_pmc_startstop' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_pmc_startstop@@TALLY_1.0'>
      <parameter type-id='5705b2f0' name='pmc'/>
      <parameter type-id='4b9612a3' name='setup'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_pmc_read' mangled-name='tally_pmc_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_pmc_read@@TALLY_1.0'>
      <parameter type-id='5705b2f0' name='pmc'/>
      <parameter type-id='95e97e5e' name='counter'/>
      <parameter type-id='5d6479ae' name='value'/>
      <parameter type-id='5d6479ae' name='time_ns'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='native.c' language='LANG_C11'>
    <enum-decl name='tally_itanium_step' id='6cc0c64d'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TALLY_ITANIUM_EVENTS' value='0'/>
      <enumerator name='TALLY_ITANIUM_MASKS' value='1'/>
      <enumerator name='TALLY_ITANIUM_COMBINATIONS' value='2'/>
    </enum-decl>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <pointer-type-def type-id='8f92235e' size-in-bits='64' id='90421557'/>
    <function-decl name='tally_itanium_code' mangled-name='tally_itanium_code' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_itanium_code@@TALLY_1.0'>
      <parameter type-id='5050e57b' name='pmu'/>
      <parameter type-id='80f4b756' name='event'/>
      <parameter type-id='90421557' name='code'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_itanium_name' mangled-name='tally_itanium_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_itanium_name@@TALLY_1.0'>
      <parameter type-id='5050e57b' name='pmu'/>
      <parameter type-id='8f92235e' name='code'/>
      <parameter type-id='26a90f95' name='name'/>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_itanium_next' mangled-name='tally_itanium_next' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_itanium_next@@TALLY_1.0'>
      <parameter type-id='5050e57b' name='pmu'/>
      <parameter type-id='90421557' name='code'/>
      <parameter type-id='6cc0c64d' name='step'/>
      <parameter type-id='80f4b756' name='supports'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='plan.c' language='LANG_C11'>
    <class-decl name='tally_conflict' size-in-bits='192' is-struct='yes' visibility='default' id='455f77b4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='events' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='event_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reason' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_pass' size-in-bits='448' is-struct='yes' visibility='default' id='32ea43df'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='events' type-id='10c23293' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='event_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='registers' type-id='a22cbb9c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='register_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='irange' type-id='ff9f7c36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='drange' type-id='ff9f7c36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='pmds' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_plan' size-in-bits='384' is-struct='yes' visibility='default' id='26a29a35'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='passes' type-id='a5a10cd7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='pass_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='least_passes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='conflict' type-id='f82df971' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='warnings' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='warning_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_range_cover' size-in-bits='320' is-struct='yes' visibility='default' id='d5294b37'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='start' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='end' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='slack_before' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='slack_after' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='pairs' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='fine' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='296'>
        <var-decl name='inverted' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_register' size-in-bits='256' is-struct='yes' visibility='default' id='95befd07'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='address' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='455f77b4' const='yes' id='dff40b41'/>
    <pointer-type-def type-id='dff40b41' size-in-bits='64' id='f82df971'/>
    <qualified-type-def type-id='32ea43df' const='yes' id='ebf105de'/>
    <pointer-type-def type-id='ebf105de' size-in-bits='64' id='606c5f1c'/>
    <qualified-type-def type-id='606c5f1c' const='yes' id='65efe207'/>
    <pointer-type-def type-id='65efe207' size-in-bits='64' id='a5a10cd7'/>
    <qualified-type-def type-id='26a29a35' const='yes' id='7ec53b74'/>
    <pointer-type-def type-id='7ec53b74' size-in-bits='64' id='ee7c74fa'/>
    <pointer-type-def type-id='ee7c74fa' size-in-bits='64' id='3debe370'/>
    <qualified-type-def type-id='d5294b37' const='yes' id='01768c98'/>
    <pointer-type-def type-id='01768c98' size-in-bits='64' id='ff9f7c36'/>
    <qualified-type-def type-id='95befd07' const='yes' id='b1fb075e'/>
    <pointer-type-def type-id='b1fb075e' size-in-bits='64' id='a22cbb9c'/>
    <function-decl name='tally_plan_make' mangled-name='tally_plan_make' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_plan_make@@TALLY_1.0'>
      <parameter type-id='3debe370' name='plan'/>
      <parameter type-id='5050e57b' name='pmu'/>
      <parameter type-id='80f4b756' name='events'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_plan_free' mangled-name='tally_plan_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_plan_free@@TALLY_1.0'>
      <parameter type-id='ee7c74fa' name='plan'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='pmu.c' language='LANG_C11'>
    <class-decl name='tally_pmu_opts' size-in-bits='448' is-struct='yes' visibility='default' id='cfa95963'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='model' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='settings' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='taken' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='search_limit' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='rings' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='cfa95963' const='yes' id='c71476c2'/>
    <pointer-type-def type-id='c71476c2' size-in-bits='64' id='4d372f38'/>
    <pointer-type-def type-id='96b7ca40' size-in-bits='64' id='56cf98f6'/>
    <pointer-type-def type-id='56cf98f6' size-in-bits='64' id='84cda254'/>
    <function-decl name='tally_pmu_open' mangled-name='tally_pmu_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_pmu_open@@TALLY_1.0'>
      <parameter type-id='84cda254' name='pmu'/>
      <parameter type-id='4d372f38' name='opts'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_pmu_close' mangled-name='tally_pmu_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_pmu_close@@TALLY_1.0'>
      <parameter type-id='56cf98f6' name='pmu'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='tally_pmu_describe' mangled-name='tally_pmu_describe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_pmu_describe@@TALLY_1.0'>
      <parameter type-id='5050e57b' name='pmu'/>
      <return type-id='f0b4ec56'/>
    </function-decl>
    <function-decl name='tally_pmu_elapsed' mangled-name='tally_pmu_elapsed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_pmu_elapsed@@TALLY_1.0'>
      <parameter type-id='5050e57b' name='pmu'/>
      <parameter type-id='9c313c2d' name='before'/>
      <parameter type-id='9c313c2d' name='after'/>
      <return type-id='9c313c2d'/>
    </function-decl>
    <function-decl name='tally_pmu_overflowed' mangled-name='tally_pmu_overflowed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_pmu_overflowed@@TALLY_1.0'>
      <parameter type-id='5050e57b' name='pmu'/>
      <parameter type-id='9c313c2d' name='control'/>
      <parameter type-id='9c313c2d' name='count'/>
      <return type-id='c894953d'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='schedule.c' language='LANG_C11'>
    <pointer-type-def type-id='c894953d' size-in-bits='64' id='d8e6b335'/>
    <qualified-type-def type-id='783d981b' const='yes' id='bfc349a2'/>
    <pointer-type-def type-id='bfc349a2' size-in-bits='64' id='686cc118'/>
    <pointer-type-def type-id='783d981b' size-in-bits='64' id='1c2bb23b'/>
    <pointer-type-def type-id='1c2bb23b' size-in-bits='64' id='69c950c3'/>
    <class-decl name='tally_schedule' is-struct='yes' visibility='default' is-declaration-only='yes' id='783d981b'/>
    <function-decl name='tally_schedule_open' mangled-name='tally_schedule_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_schedule_open@@TALLY_1.0'>
      <parameter type-id='69c950c3' name='schedule'/>
      <parameter type-id='5050e57b' name='pmu'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_schedule_close' mangled-name='tally_schedule_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_schedule_close@@TALLY_1.0'>
      <parameter type-id='1c2bb23b' name='schedule'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='tally_schedule_start' mangled-name='tally_schedule_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_schedule_start@@TALLY_1.0'>
      <parameter type-id='1c2bb23b' name='schedule'/>
      <parameter type-id='80f4b756' name='events'/>
      <parameter type-id='d8e6b335' name='fresh_plan_fits'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_schedule_stop' mangled-name='tally_schedule_stop' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_schedule_stop@@TALLY_1.0'>
      <parameter type-id='1c2bb23b' name='schedule'/>
      <parameter type-id='95e97e5e' name='ticket'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_schedule_set_taken' mangled-name='tally_schedule_set_taken' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_schedule_set_taken@@TALLY_1.0'>
      <parameter type-id='1c2bb23b' name='schedule'/>
      <parameter type-id='80f4b756' name='registers'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_schedule_pass' mangled-name='tally_schedule_pass' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_schedule_pass@@TALLY_1.0'>
      <parameter type-id='686cc118' name='schedule'/>
      <return type-id='606c5f1c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='region.c' language='LANG_C11'>
    <function-decl name='tally_region_begin' mangled-name='tally_region_begin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_region_begin@@TALLY_1.0'>
      <parameter type-id='80f4b756' name='name'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_region_end' mangled-name='tally_region_end' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_region_end@@TALLY_1.0'>
      <parameter type-id='80f4b756' name='name'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_region_report' mangled-name='tally_region_report' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_region_report@@TALLY_1.0'>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='counting.c' language='LANG_C11'>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <class-decl name='tally_metric' size-in-bits='320' is-struct='yes' visibility='default' id='c6ec2f8a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='value' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='unit' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reason' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='quality' type-id='3f863fc4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_reading' size-in-bits='576' is-struct='yes' visibility='default' id='9c20e26a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='value' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='raw' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='enabled_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='running_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='unit' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reason' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='rings' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='source' type-id='1056d6ba' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='quality' type-id='3f863fc4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='has_raw' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='552'>
        <var-decl name='translated' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <pointer-type-def type-id='9da381c4' size-in-bits='64' id='cb785ebf'/>
    <pointer-type-def type-id='c6ec2f8a' size-in-bits='64' id='8b626e78'/>
    <pointer-type-def type-id='9c20e26a' size-in-bits='64' id='562325e8'/>
    <pointer-type-def type-id='2ccc5616' size-in-bits='64' id='4f6655bc'/>
    <function-decl name='tally_set_start' mangled-name='tally_set_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_start@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_set_resume' mangled-name='tally_set_resume' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_resume@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_set_stop' mangled-name='tally_set_stop' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_stop@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_set_reset' mangled-name='tally_set_reset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_reset@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_set_read' mangled-name='tally_set_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_read@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='562325e8' name='readings'/>
      <parameter type-id='b59d7dce' name='capacity'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_set_read_interval' mangled-name='tally_set_read_interval' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_read_interval@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='562325e8' name='readings'/>
      <parameter type-id='b59d7dce' name='capacity'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_set_metrics' mangled-name='tally_set_metrics' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_metrics@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='8b626e78' name='metrics'/>
      <parameter type-id='b59d7dce' name='capacity'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_set_read_counts' mangled-name='tally_set_read_counts' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_read_counts@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='cb785ebf' name='counts'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_set_accumulate' mangled-name='tally_set_accumulate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_accumulate@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='cb785ebf' name='totals'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <class-decl name='tally_set' is-struct='yes' visibility='default' is-declaration-only='yes' id='2ccc5616'/>
  </abi-instr>
  <abi-instr address-size='64' path='derivation.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='4096' id='9b924fd5'>
      <subrange length='512' type-id='f0981eeb' id='c11630dd'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='80f4b756' size-in-bits='2048' id='610ed245'>
      <subrange length='32' type-id='f0981eeb' id='ae5bde82'/>
    </array-type-def>
    <class-decl name='tally_derivation' size-in-bits='6656' is-struct='yes' visibility='default' id='98666a33'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='source' type-id='1056d6ba' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='quality' type-id='3f863fc4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='unit' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='counter_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='counters' type-id='610ed245' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2304'>
        <var-decl name='postfix' type-id='9b924fd5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='6400'>
        <var-decl name='irange_slack' type-id='a321f7c6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='6528'>
        <var-decl name='drange_slack' type-id='a321f7c6' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_slack' size-in-bits='128' is-struct='yes' visibility='default' id='a321f7c6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='before' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='after' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='2ccc5616' const='yes' id='28e40609'/>
    <pointer-type-def type-id='28e40609' size-in-bits='64' id='81f5a919'/>
    <pointer-type-def type-id='98666a33' size-in-bits='64' id='031425f3'/>
    <function-decl name='tally_set_derivation' mangled-name='tally_set_derivation' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_derivation@@TALLY_1.0'>
      <parameter type-id='81f5a919' name='set'/>
      <parameter type-id='b59d7dce' name='event'/>
      <parameter type-id='031425f3' name='derivation'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='diagnosis.c' language='LANG_C11'>
    <pointer-type-def type-id='30238213' size-in-bits='64' id='00e5ffbb'/>
    <function-decl name='tally_diagnosis_open' mangled-name='tally_diagnosis_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_diagnosis_open@@TALLY_1.0'>
      <parameter type-id='00e5ffbb' name='diagnosis'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='list.c' language='LANG_C11'>
    <enum-decl name='tally_availability' id='0e47a0e0'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TALLY_AVAILABLE' value='0'/>
      <enumerator name='TALLY_UNAVAILABLE' value='1'/>
      <enumerator name='TALLY_UNTRIED' value='2'/>
    </enum-decl>
    <enum-decl name='tally_backend' id='17150bfd'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TALLY_BACKEND_DEFAULT' value='0'/>
      <enumerator name='TALLY_BACKEND_AUTO' value='1'/>
      <enumerator name='TALLY_BACKEND_KERNEL' value='2'/>
      <enumerator name='TALLY_BACKEND_SOFT' value='3'/>
      <enumerator name='TALLY_BACKEND_REGISTERS' value='4'/>
    </enum-decl>
    <enum-decl name='tally_event_kind' id='40e862a8'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TALLY_KIND_GENERIC' value='1'/>
      <enumerator name='TALLY_KIND_SOFTWARE' value='2'/>
      <enumerator name='TALLY_KIND_CACHE' value='4'/>
      <enumerator name='TALLY_KIND_SYSFS' value='8'/>
      <enumerator name='TALLY_KIND_TRACEPOINT' value='16'/>
      <enumerator name='TALLY_KIND_NATIVE' value='32'/>
      <enumerator name='TALLY_KIND_PRESET' value='64'/>
      <enumerator name='TALLY_KIND_METRIC' value='128'/>
    </enum-decl>
    <class-decl name='tally_event_info' size-in-bits='832' is-struct='yes' visibility='default' id='1948c2ab'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='description' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='kind' type-id='40e862a8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='pmu' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='group' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='formula' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='unit' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='code' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='supports' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='masks' type-id='1eef41d2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='mask_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='availability' type-id='0e47a0e0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='736'>
        <var-decl name='source' type-id='1056d6ba' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='reason' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_list_opts' size-in-bits='320' is-struct='yes' visibility='default' id='4627843d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='pmu' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='search' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='supports' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='kinds' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='backend' type-id='17150bfd' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_mask_info' size-in-bits='128' is-struct='yes' visibility='default' id='fd9a5687'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='description' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='1948c2ab' const='yes' id='4da40a9a'/>
    <pointer-type-def type-id='4da40a9a' size-in-bits='64' id='e93cd310'/>
    <qualified-type-def type-id='49faaefa' const='yes' id='54701703'/>
    <pointer-type-def type-id='54701703' size-in-bits='64' id='1574758b'/>
    <qualified-type-def type-id='4627843d' const='yes' id='d958e192'/>
    <pointer-type-def type-id='d958e192' size-in-bits='64' id='deeb54a8'/>
    <qualified-type-def type-id='fd9a5687' const='yes' id='de50a20c'/>
    <pointer-type-def type-id='de50a20c' size-in-bits='64' id='1eef41d2'/>
    <pointer-type-def type-id='49faaefa' size-in-bits='64' id='8c8fa4e8'/>
    <pointer-type-def type-id='8c8fa4e8' size-in-bits='64' id='08205d66'/>
    <class-decl name='tally_list' is-struct='yes' visibility='default' is-declaration-only='yes' id='49faaefa'/>
    <function-decl name='tally_event_kind_name' mangled-name='tally_event_kind_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_event_kind_name@@TALLY_1.0'>
      <parameter type-id='40e862a8' name='kind'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='tally_list_open' mangled-name='tally_list_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_list_open@@TALLY_1.0'>
      <parameter type-id='08205d66' name='list'/>
      <parameter type-id='deeb54a8' name='opts'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_list_count' mangled-name='tally_list_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_list_count@@TALLY_1.0'>
      <parameter type-id='1574758b' name='list'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='tally_list_get' mangled-name='tally_list_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_list_get@@TALLY_1.0'>
      <parameter type-id='1574758b' name='list'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='e93cd310'/>
    </function-decl>
    <function-decl name='tally_list_close' mangled-name='tally_list_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_list_close@@TALLY_1.0'>
      <parameter type-id='8c8fa4e8' name='list'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='overflow.c' language='LANG_C11'>
    <class-decl name='tally_overflow' size-in-bits='320' is-struct='yes' visibility='default' id='c5a94eac'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='events' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='periods' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='data_address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='machine_context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_overflow_opts' size-in-bits='448' is-struct='yes' visibility='default' id='565b001f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='period' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='callback' type-id='9e1c95f1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='histogram' type-id='2735f893' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='timer_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='signal' type-id='95e97e5e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='tally_overflow_fn' type-id='72a4f5f3' id='bc7f0476'/>
    <qualified-type-def type-id='c5a94eac' const='yes' id='da1eea89'/>
    <pointer-type-def type-id='da1eea89' size-in-bits='64' id='01ab5e99'/>
    <qualified-type-def type-id='565b001f' const='yes' id='00b3fb30'/>
    <pointer-type-def type-id='00b3fb30' size-in-bits='64' id='355449ee'/>
    <pointer-type-def type-id='bc7f0476' size-in-bits='64' id='9e1c95f1'/>
    <function-decl name='tally_set_overflow' mangled-name='tally_set_overflow' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_overflow@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='b59d7dce' name='event'/>
      <parameter type-id='355449ee' name='opts'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-type size-in-bits='64' id='72a4f5f3'>
      <parameter type-id='4f6655bc'/>
      <parameter type-id='01ab5e99'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='set.c' language='LANG_C11'>
    <function-decl name='tally_set_open' mangled-name='tally_set_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_open@@TALLY_1.0'>
      <parameter type-id='9418bb22' name='set'/>
      <parameter type-id='2214896e' name='opts'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_set_close' mangled-name='tally_set_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_close@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='tally_set_event_count' mangled-name='tally_set_event_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_event_count@@TALLY_1.0'>
      <parameter type-id='81f5a919' name='set'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='tally_set_metric_count' mangled-name='tally_set_metric_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_metric_count@@TALLY_1.0'>
      <parameter type-id='81f5a919' name='set'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='tally_set_find' mangled-name='tally_set_find' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_find@@TALLY_1.0'>
      <parameter type-id='81f5a919' name='set'/>
      <parameter type-id='80f4b756' name='name'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_set_pass_count' mangled-name='tally_set_pass_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_pass_count@@TALLY_1.0'>
      <parameter type-id='81f5a919' name='set'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='tally_set_select_pass' mangled-name='tally_set_select_pass' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_select_pass@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='b59d7dce' name='pass'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='settings.c' language='LANG_C11'>
    <function-decl name='tally_set_configure' mangled-name='tally_set_configure' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_configure@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='80f4b756' name='settings'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='threads.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='128' id='ac1fa8c0'>
      <subrange length='16' type-id='f0981eeb' id='848d0938'/>
    </array-type-def>
    <class-decl name='tally_thread' size-in-bits='192' is-struct='yes' visibility='default' id='6d46b1ba'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='pid' type-id='587f89d2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='tid' type-id='587f89d2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='comm' type-id='ac1fa8c0' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='6d46b1ba' const='yes' id='b78a70b3'/>
    <pointer-type-def type-id='b78a70b3' size-in-bits='64' id='87ef40db'/>
    <pointer-type-def type-id='87ef40db' size-in-bits='64' id='eea33b63'/>
    <function-decl name='tally_set_threads' mangled-name='tally_set_threads' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_threads@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='eea33b63' name='threads'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_set_read_thread' mangled-name='tally_set_read_thread' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_read_thread@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='b59d7dce' name='thread'/>
      <parameter type-id='562325e8' name='readings'/>
      <parameter type-id='b59d7dce' name='capacity'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='histogram.c' language='LANG_C11'>
    <class-decl name='tally_histogram' size-in-bits='320' is-struct='yes' visibility='default' id='7e04673c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='ranges' type-id='7ca9f1f1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='range_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='elsewhere' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='bucket_bits' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_histogram_range' size-in-bits='256' is-struct='yes' visibility='default' id='44a581a6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='start' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='buckets' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='bucket_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='scale' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='7e04673c' const='yes' id='fc488d2b'/>
    <pointer-type-def type-id='fc488d2b' size-in-bits='64' id='2735f893'/>
    <qualified-type-def type-id='44a581a6' const='yes' id='f30580c1'/>
    <pointer-type-def type-id='f30580c1' size-in-bits='64' id='7ca9f1f1'/>
    <function-decl name='tally_histogram_add' mangled-name='tally_histogram_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_histogram_add@@TALLY_1.0'>
      <parameter type-id='2735f893' name='histogram'/>
      <parameter type-id='9c313c2d' name='address'/>
      <parameter type-id='9c313c2d' name='amount'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='live.c' language='LANG_C11'>
    <enum-decl name='tally_scope' id='68e3dcbd'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TALLY_SCOPE_THREAD' value='0'/>
      <enumerator name='TALLY_SCOPE_PROCESS' value='1'/>
      <enumerator name='TALLY_SCOPE_TREE' value='2'/>
      <enumerator name='TALLY_SCOPE_COMMAND' value='3'/>
      <enumerator name='TALLY_SCOPE_SYSTEM' value='4'/>
      <enumerator name='TALLY_SCOPE_CGROUP' value='5'/>
    </enum-decl>
    <class-decl name='tally_sampling_opts' size-in-bits='448' is-struct='yes' visibility='default' id='5c9e352e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='period' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='frequency' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='fields' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='stack_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='buffer_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_set_opts' size-in-bits='576' is-struct='yes' visibility='default' id='14dba189'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='events' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='metrics' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='cpus' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='cgroup' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='settings' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='scope' type-id='68e3dcbd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='pid' type-id='587f89d2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='backend' type-id='17150bfd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='rings' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='5c9e352e' const='yes' id='be1db8f5'/>
    <pointer-type-def type-id='be1db8f5' size-in-bits='64' id='27ca070d'/>
    <qualified-type-def type-id='14dba189' const='yes' id='9bf86db0'/>
    <pointer-type-def type-id='9bf86db0' size-in-bits='64' id='2214896e'/>
    <pointer-type-def type-id='4f6655bc' size-in-bits='64' id='9418bb22'/>
    <function-decl name='tally_set_sampling_fd' mangled-name='tally_set_sampling_fd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_sampling_fd@@TALLY_1.0'>
      <parameter type-id='81f5a919' name='set'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_set_open_sampling' mangled-name='tally_set_open_sampling' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_open_sampling@@TALLY_1.0'>
      <parameter type-id='9418bb22' name='set'/>
      <parameter type-id='8b02bdb5' name='samples'/>
      <parameter type-id='2214896e' name='set_opts'/>
      <parameter type-id='27ca070d' name='opts'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='fortran.c' language='LANG_C11'>
    <pointer-type-def type-id='95e97e5e' size-in-bits='64' id='7292109c'/>
    <function-decl name='tally_region_begin_' mangled-name='tally_region_begin_' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_region_begin_@@TALLY_1.0'>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='95e97e5e' name='length'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='tally_region_end_' mangled-name='tally_region_end_' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_region_end_@@TALLY_1.0'>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='95e97e5e' name='length'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='tally_region_report_' mangled-name='tally_region_report_' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_region_report_@@TALLY_1.0'>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='7292109c' name='status'/>
      <parameter type-id='95e97e5e' name='length'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='launch.c' language='LANG_C11'>
    <class-decl name='tally_launch_opts' size-in-bits='384' is-struct='yes' visibility='default' id='8aa499d0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='argv' type-id='f319fae0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='envp' type-id='f319fae0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='pin' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='prepare' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__pid_t' type-id='95e97e5e' id='3629bad8'/>
    <typedef-decl name='pid_t' type-id='3629bad8' id='587f89d2'/>
    <qualified-type-def type-id='26a90f95' const='yes' id='57de658a'/>
    <pointer-type-def type-id='57de658a' size-in-bits='64' id='f319fae0'/>
    <qualified-type-def type-id='8aa499d0' const='yes' id='d4dbcb17'/>
    <pointer-type-def type-id='d4dbcb17' size-in-bits='64' id='5300f107'/>
    <pointer-type-def type-id='587f89d2' size-in-bits='64' id='6d654359'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <function-decl name='tally_set_launch' mangled-name='tally_set_launch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_launch@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='5300f107' name='opts'/>
      <parameter type-id='6d654359' name='child'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='common.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <enum-decl name='tally_quality' id='3f863fc4'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TALLY_QUALITY_EXACT' value='0'/>
      <enumerator name='TALLY_QUALITY_SCALED' value='1'/>
      <enumerator name='TALLY_QUALITY_MODELLED' value='2'/>
      <enumerator name='TALLY_QUALITY_NONE' value='3'/>
    </enum-decl>
    <enum-decl name='tally_source' id='1056d6ba'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TALLY_SOURCE_NONE' value='0'/>
      <enumerator name='TALLY_SOURCE_KERNEL' value='1'/>
      <enumerator name='TALLY_SOURCE_HARDWARE' value='2'/>
      <enumerator name='TALLY_SOURCE_SOFT' value='3'/>
      <enumerator name='TALLY_SOURCE_SIMULATED' value='4'/>
    </enum-decl>
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <function-decl name='tally_version' mangled-name='tally_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_version@@TALLY_1.0'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='tally_rings_name' mangled-name='tally_rings_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_rings_name@@TALLY_1.0'>
      <parameter type-id='8f92235e' name='rings'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='tally_source_name' mangled-name='tally_source_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_source_name@@TALLY_1.0'>
      <parameter type-id='1056d6ba' name='source'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='tally_quality_name' mangled-name='tally_quality_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_quality_name@@TALLY_1.0'>
      <parameter type-id='3f863fc4' name='quality'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='findings.c' language='LANG_C11'>
    <enum-decl name='tally_health' id='f7e43699'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TALLY_HEALTH_OK' value='0'/>
      <enumerator name='TALLY_HEALTH_LIMITED' value='1'/>
      <enumerator name='TALLY_HEALTH_MISSING' value='2'/>
    </enum-decl>
    <class-decl name='tally_finding' size-in-bits='256' is-struct='yes' visibility='default' id='956fd377'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='topic' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='health' type-id='f7e43699' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='detail' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='fix' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <qualified-type-def type-id='3ed5fa43' const='yes' id='cd71327c'/>
    <pointer-type-def type-id='cd71327c' size-in-bits='64' id='bf323d62'/>
    <qualified-type-def type-id='956fd377' const='yes' id='45ae1530'/>
    <pointer-type-def type-id='45ae1530' size-in-bits='64' id='cb0b37ee'/>
    <pointer-type-def type-id='3ed5fa43' size-in-bits='64' id='30238213'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='tally_diagnosis_count' mangled-name='tally_diagnosis_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_diagnosis_count@@TALLY_1.0'>
      <parameter type-id='bf323d62' name='diagnosis'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='tally_diagnosis_get' mangled-name='tally_diagnosis_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_diagnosis_get@@TALLY_1.0'>
      <parameter type-id='bf323d62' name='diagnosis'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='cb0b37ee'/>
    </function-decl>
    <function-decl name='tally_diagnosis_close' mangled-name='tally_diagnosis_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_diagnosis_close@@TALLY_1.0'>
      <parameter type-id='30238213' name='diagnosis'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='tally_health_name' mangled-name='tally_health_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_health_name@@TALLY_1.0'>
      <parameter type-id='f7e43699' name='health'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <class-decl name='tally_diagnosis' is-struct='yes' visibility='default' is-declaration-only='yes' id='3ed5fa43'/>
  </abi-instr>
  <abi-instr address-size='64' path='decoder.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <class-decl name='tally_decoding' size-in-bits='448' is-struct='yes' visibility='default' id='46635f63'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='events' type-id='10c23293' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='event_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='fields' type-id='7b263908' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='field_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='settings' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='warnings' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='warning_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_field' size-in-bits='256' is-struct='yes' visibility='default' id='465059ba'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='register_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='width' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_placement' size-in-bits='512' is-struct='yes' visibility='default' id='e074f799'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='event' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='position' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='counter' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='escr' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='rings' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='scale' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='perf_config' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='has_perf_config' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='456'>
        <var-decl name='companion' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='464'>
        <var-decl name='aliased' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <qualified-type-def type-id='46635f63' const='yes' id='78607176'/>
    <pointer-type-def type-id='78607176' size-in-bits='64' id='dbd273d4'/>
    <pointer-type-def type-id='dbd273d4' size-in-bits='64' id='0a4c98da'/>
    <qualified-type-def type-id='465059ba' const='yes' id='d75da725'/>
    <pointer-type-def type-id='d75da725' size-in-bits='64' id='176dfc9d'/>
    <qualified-type-def type-id='176dfc9d' const='yes' id='202aa7f2'/>
    <pointer-type-def type-id='202aa7f2' size-in-bits='64' id='7b263908'/>
    <qualified-type-def type-id='e074f799' const='yes' id='31a54fa2'/>
    <pointer-type-def type-id='31a54fa2' size-in-bits='64' id='af3c3318'/>
    <qualified-type-def type-id='af3c3318' const='yes' id='fb97ab2b'/>
    <pointer-type-def type-id='fb97ab2b' size-in-bits='64' id='10c23293'/>
    <qualified-type-def type-id='96b7ca40' const='yes' id='6be39d53'/>
    <pointer-type-def type-id='6be39d53' size-in-bits='64' id='5050e57b'/>
    <function-decl name='tally_decode' mangled-name='tally_decode' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_decode@@TALLY_1.0'>
      <parameter type-id='0a4c98da' name='decoding'/>
      <parameter type-id='5050e57b' name='pmu'/>
      <parameter type-id='80f4b756' name='registers'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_decoding_free' mangled-name='tally_decoding_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_decoding_free@@TALLY_1.0'>
      <parameter type-id='dbd273d4' name='decoding'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <class-decl name='tally_pmu' is-struct='yes' visibility='default' is-declaration-only='yes' id='96b7ca40'/>
  </abi-instr>
  <abi-instr address-size='64' path='models.c' language='LANG_C11'>
    <function-decl name='tally_pmu_model' mangled-name='tally_pmu_model' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_pmu_model@@TALLY_1.0'>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='decode.c' language='LANG_C11'>
    <enum-decl name='tally_ibs_kind' id='5148c3d4'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TALLY_IBS_FETCH' value='0'/>
      <enumerator name='TALLY_IBS_OP' value='1'/>
    </enum-decl>
    <class-decl name='tally_ibs_event' size-in-bits='384' is-struct='yes' visibility='default' id='e728fba5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='description' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='rule' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='amount' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='absent' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='code' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='kind' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tally_ibs_field' size-in-bits='384' is-struct='yes' visibility='default' id='42ca5259'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='description' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='erratum' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='bits' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='in' type-id='149c6638' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='336'>
        <var-decl name='validity' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='344'>
        <var-decl name='form' type-id='b96825af' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint16_t' type-id='f0981eed' id='253c2d2a'/>
    <typedef-decl name='uint16_t' type-id='253c2d2a' id='149c6638'/>
    <type-decl name='unsigned short int' size-in-bits='16' id='f0981eed'/>
    <qualified-type-def type-id='e728fba5' const='yes' id='a1ca9012'/>
    <pointer-type-def type-id='a1ca9012' size-in-bits='64' id='e9e10828'/>
    <qualified-type-def type-id='fbd6223b' const='yes' id='ff8accb4'/>
    <pointer-type-def type-id='ff8accb4' size-in-bits='64' id='e5801cba'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='42ca5259' size-in-bits='64' id='1af3fc71'/>
    <pointer-type-def type-id='7de818b5' size-in-bits='64' id='f57900c5'/>
    <function-decl name='tally_ibs_decode' mangled-name='tally_ibs_decode' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_ibs_decode@@TALLY_1.0'>
      <parameter type-id='687c8535' name='ibs'/>
      <parameter type-id='5148c3d4' name='kind'/>
      <parameter type-id='e5801cba' name='registers'/>
      <parameter type-id='f57900c5' name='sample'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='tally_ibs_field' mangled-name='tally_ibs_field' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_ibs_field@@TALLY_1.0'>
      <parameter type-id='f636abba' name='sample'/>
      <parameter type-id='b59d7dce' name='index'/>
      <parameter type-id='1af3fc71' name='field'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='tally_ibs_field_named' mangled-name='tally_ibs_field_named' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_ibs_field_named@@TALLY_1.0'>
      <parameter type-id='f636abba' name='sample'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='1af3fc71' name='field'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='tally_ibs_event_count' mangled-name='tally_ibs_event_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_ibs_event_count@@TALLY_1.0'>
      <parameter type-id='687c8535' name='ibs'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='tally_ibs_event' mangled-name='tally_ibs_event' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_ibs_event@@TALLY_1.0'>
      <parameter type-id='687c8535' name='ibs'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='e9e10828'/>
    </function-decl>
    <function-decl name='tally_ibs_event_find' mangled-name='tally_ibs_event_find' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_ibs_event_find@@TALLY_1.0'>
      <parameter type-id='687c8535' name='ibs'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='78c01427' name='index'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_ibs_counts' mangled-name='tally_ibs_counts' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_ibs_counts@@TALLY_1.0'>
      <parameter type-id='f636abba' name='sample'/>
      <parameter type-id='b59d7dce' name='index'/>
      <parameter type-id='5d6479ae' name='amount'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='tally_ibs_add' mangled-name='tally_ibs_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_ibs_add@@TALLY_1.0'>
      <parameter type-id='f636abba' name='sample'/>
      <parameter type-id='5d6479ae' name='totals'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='load.c' language='LANG_C11'>
    <enum-decl name='tally_ibs_register' id='ca80f0bb'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TALLY_IBS_FETCH_CTL' value='0'/>
      <enumerator name='TALLY_IBS_FETCH_LINADDR' value='1'/>
      <enumerator name='TALLY_IBS_FETCH_PHYSADDR' value='2'/>
      <enumerator name='TALLY_IBS_FETCH_EXTD_CTL' value='3'/>
      <enumerator name='TALLY_IBS_OP_CTL' value='4'/>
      <enumerator name='TALLY_IBS_OP_RIP' value='5'/>
      <enumerator name='TALLY_IBS_DATA' value='6'/>
      <enumerator name='TALLY_IBS_DATA2' value='7'/>
      <enumerator name='TALLY_IBS_DATA3' value='8'/>
      <enumerator name='TALLY_IBS_DC_LINADDR' value='9'/>
      <enumerator name='TALLY_IBS_DC_PHYSADDR' value='10'/>
      <enumerator name='TALLY_IBS_BR_TARGET' value='11'/>
      <enumerator name='TALLY_IBS_DATA4' value='12'/>
      <enumerator name='TALLY_IBS_REGISTERS_MOST' value='16'/>
    </enum-decl>
    <class-decl name='tally_ibs_opts' size-in-bits='192' is-struct='yes' visibility='default' id='06dd72d5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='family' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='model' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='caps' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='06dd72d5' const='yes' id='d296f4f4'/>
    <pointer-type-def type-id='d296f4f4' size-in-bits='64' id='61a3797a'/>
    <pointer-type-def type-id='d4a81f22' size-in-bits='64' id='64693e10'/>
    <pointer-type-def type-id='64693e10' size-in-bits='64' id='4bacf54e'/>
    <function-decl name='tally_ibs_register_name' mangled-name='tally_ibs_register_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_ibs_register_name@@TALLY_1.0'>
      <parameter type-id='ca80f0bb' name='which'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='tally_ibs_open' mangled-name='tally_ibs_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_ibs_open@@TALLY_1.0'>
      <parameter type-id='4bacf54e' name='ibs'/>
      <parameter type-id='61a3797a' name='opts'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_ibs_close' mangled-name='tally_ibs_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_ibs_close@@TALLY_1.0'>
      <parameter type-id='64693e10' name='ibs'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='processor.c' language='LANG_C11'>
    <class-decl name='tally_ibs_processor' size-in-bits='1280' is-struct='yes' visibility='default' id='8aea0849'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='title' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='family' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='model' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='caps' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='guessed' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved_bits' type-id='b316cf0d' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='8aea0849' const='yes' id='3caf850a'/>
    <pointer-type-def type-id='3caf850a' size-in-bits='64' id='a84e9160'/>
    <function-decl name='tally_ibs_processor' mangled-name='tally_ibs_processor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_ibs_processor@@TALLY_1.0'>
      <parameter type-id='687c8535' name='ibs'/>
      <return type-id='a84e9160'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='raw.c' language='LANG_C11'>
    <class-decl name='tally_ibs' is-struct='yes' visibility='default' is-declaration-only='yes' id='d4a81f23'/>
    <function-decl name='tally_ibs_decode_raw' mangled-name='tally_ibs_decode_raw' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_ibs_decode_raw@@TALLY_1.0'>
      <parameter type-id='687c8535' name='ibs'/>
      <parameter type-id='5148c3d4' name='kind'/>
      <parameter type-id='eaa32e2f' name='raw'/>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='f57900c5' name='sample'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='items.c' language='LANG_C11'>
    <function-decl name='tally_set_add' mangled-name='tally_set_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_add@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='80f4b756' name='events'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_set_add_metrics' mangled-name='tally_set_add_metrics' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_add_metrics@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='80f4b756' name='metrics'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tally_set_remove' mangled-name='tally_set_remove' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tally_set_remove@@TALLY_1.0'>
      <parameter type-id='4f6655bc' name='set'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='a6eff26e' name='why'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
