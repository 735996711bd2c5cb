# For "promtool test rules". Each rule is quiet at one time, and fires at a later one.
rule_files: [alerts.yml]

tests:
  # A failed scrape.
  - interval: 1m
    input_series:
      - {series: 'up{job="strait"}', values: 1x4 0x9}
    alert_rule_test:
      - {alertname: StraitDown, eval_time: 6m}
      - alertname: StraitDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, job: strait}
            exp_annotations:
              summary: Strait cannot be scraped, so no other rule can fire.
              runbook: Start Manager, or strait sync. If it runs, check the token and the certificate. Groups may still be running; see strait status.

  # No such job.
  - interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x9}
    alert_rule_test:
      - {alertname: StraitDown, eval_time: 1m}
      - alertname: StraitDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: strait}
            exp_annotations:
              summary: Strait cannot be scraped, so no other rule can fire.
              runbook: Start Manager, or strait sync. If it runs, check the token and the certificate. Groups may still be running; see strait status.

  # Figures that are no longer taken.
  - interval: 1m
    input_series:
      - {series: 'strait_home_readable{instance="a"}', values: 1x20}
      - {series: 'strait_sample_age_seconds{instance="a"}', values: 1+60x20}
    alert_rule_test:
      - {alertname: StraitBlind, eval_time: 5m}
      - alertname: StraitBlind
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Strait on a cannot read the state of its groups.
              runbook: Run strait status for the error, and check the disk that holds the home.

  # A group that does not answer.
  - interval: 1m
    input_series:
      - {series: 'strait_group_readable{instance="a",group="APP"}', values: 1x9}
      - {series: 'strait_group_silent{instance="a",group="APP"}', values: 1x9}
    alert_rule_test:
      - {alertname: StraitBlind, eval_time: 4m}
      - alertname: StraitBlind
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, group: APP}
            exp_annotations:
              summary: Strait on a cannot read the state of its groups.
              runbook: Run strait status for the error, and check the disk that holds the home.

  # A group that keeps abending, and one that was restarted once, after the default wait.
  - interval: 1m
    input_series:
      - {series: 'strait_group_state{group="APP",role="replicat",state="abended"}', values: 0 1 0 1 0 1 0 1}
      - {series: 'strait_group_state{group="CAP",role="extract",state="abended"}', values: 0 1 1 1 0x6}
    alert_rule_test:
      - {alertname: StraitAbended, eval_time: 4m}
      - {alertname: StraitAbended, eval_time: 5m}
      - alertname: StraitAbended
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, group: APP, role: replicat, state: abended}
            exp_annotations:
              summary: APP has abended.
              runbook: Its page on the dashboard, or strait status, has the error and what to try. After a crash, START is the whole fix.

  # Lasting lag, and a spike.
  - interval: 1m
    input_series:
      - {series: 'strait_group_lag_seconds{group="APP",role="replicat"}', values: 600x20}
      - {series: 'strait_group_lag_seconds{group="CAP",role="extract"}', values: 0x8 900x4 0x8}
    alert_rule_test:
      - {alertname: StraitLag, eval_time: 9m}
      - alertname: StraitLag
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, group: APP, role: replicat}
            exp_annotations:
              summary: APP is 10m 0s behind the source.
              runbook: Begin with the first group of the chain that lags. Start it if it is stopped, or else run strait diagnose. Lag is normal during a load.

  # A running group that stands still, one that moves, and a stopped one.
  - interval: 1m
    input_series:
      - {series: 'strait_group_last_progress_timestamp_seconds{group="APP",role="replicat"}', values: 0x20}
      - {series: 'strait_group_state{group="APP",role="replicat",state="running"}', values: 1x20}
      - {series: 'strait_group_last_progress_timestamp_seconds{group="CAP",role="extract"}', values: 0+60x20}
      - {series: 'strait_group_state{group="CAP",role="extract",state="running"}', values: 1x20}
      - {series: 'strait_group_last_progress_timestamp_seconds{group="OFF",role="pump"}', values: 0x20}
      - {series: 'strait_group_state{group="OFF",role="pump",state="running"}', values: 0x20}
    alert_rule_test:
      - {alertname: StraitStalled, eval_time: 5m}
      - alertname: StraitStalled
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, group: APP, role: replicat}
            exp_annotations:
              summary: APP runs, but has not moved for 8m 0s.
              runbook: Run strait diagnose. Look for a stopped group before it, a lock on the target, a lost connection or one very large transaction.

  # Retained log that grows, and some that drains.
  - interval: 1m
    input_series:
      - {series: 'strait_source_retained_log_bytes{group="CAP",role="extract"}', values: 0+1073741824x30}
      - {series: 'strait_source_retained_log_bytes{group="DRAINS",role="extract"}', values: 107374182400-1073741824x30}
    alert_rule_test:
      - {alertname: StraitSlotGrowing, eval_time: 20m}
      - alertname: StraitSlotGrowing
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: critical, group: CAP, role: extract}
            exp_annotations:
              summary: The source keeps 22GiB of log for CAP, and it is growing.
              runbook: The source's disk will fill. Start the Extract, give its trail space, or end a long transaction on the source. To give up, run strait teardown.

  # Log that is lost.
  - interval: 1m
    input_series:
      - {series: 'strait_source_log_lost{group="CAP",role="extract"}', values: 0x4 1x4}
    alert_rule_test:
      - {alertname: StraitLogLost, eval_time: 4m}
      - alertname: StraitLogLost
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, group: CAP, role: extract}
            exp_annotations:
              summary: The source has discarded log that CAP has yet to capture.
              runbook: Stop the Extract, run strait reload for every table, then ALTER EXTRACT with BEGIN NOW, and start it.

  # A threshold that is never reached.
  - interval: 1m
    input_series:
      - {series: 'strait_group_skipping{group="APP",role="replicat"}', values: 1x20}
    alert_rule_test:
      - {alertname: StraitSkipping, eval_time: 9m}
      - alertname: StraitSkipping
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, group: APP, role: replicat}
            exp_annotations:
              summary: APP is passing over transactions, and applies none.
              runbook: INFO on the group shows up to where. If that is a mistake, stop it, and move it back with ALTER REPLICAT.

  # A disk that fills.
  - interval: 1m
    input_series:
      - {series: 'strait_trail_disk_free_bytes{trail="dirdat/aa"}', values: 50x4 5x20}
      - {series: 'strait_trail_disk_size_bytes{trail="dirdat/aa"}', values: 100x25}
    alert_rule_test:
      - {alertname: StraitTrailDisk, eval_time: 9m}
      - alertname: StraitTrailDisk
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, trail: dirdat/aa}
            exp_annotations:
              summary: The disk of trail dirdat/aa has 5% free.
              runbook: INFO CHAIN shows which reader holds purging back. Start it, check PURGEOLDEXTRACTS, or add space. Never delete trail files by hand.

  # A trail at its limit.
  - interval: 1m
    input_series:
      - {series: 'strait_group_awaiting_space{group="CAP",role="extract"}', values: 1x9}
      - {series: 'strait_group_awaiting_space{group="APP",role="replicat"}', values: 0x9}
    alert_rule_test:
      - {alertname: StraitAwaitingSpace, eval_time: 4m}
      - alertname: StraitAwaitingSpace
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, group: CAP, role: extract}
            exp_annotations:
              summary: CAP cannot write, as its trail is at its limit or the disk is full.
              runbook: Start the reader that INFO CHAIN names, raise TRAILLIMIT or add space. The group then goes on by itself.

  # A broken link, and that of a stopped Pump.
  - interval: 1m
    input_series:
      - {series: 'strait_link_connected{group="PMP",role="pump",host="b:7809"}', values: 0x9}
      - {series: 'strait_group_state{group="PMP",role="pump",state="running"}', values: 1x9}
      - {series: 'strait_link_connected{group="OFF",role="pump",host="b:7809"}', values: 0x9}
      - {series: 'strait_group_state{group="OFF",role="pump",state="running"}', values: 0x9}
    alert_rule_test:
      - {alertname: StraitLinkDown, eval_time: 4m}
      - alertname: StraitLinkDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, group: PMP, role: pump, host: "b:7809"}
            exp_annotations:
              summary: PMP cannot deliver its trail.
              runbook: INFO on the group says why. Check the network, the remote Manager and the pairing.

  # A restart that resets the count, and then a discard.
  - interval: 1m
    input_series:
      - {series: 'strait_discards_total{group="APP",role="replicat"}', values: 3x4 0x4 1x4}
    alert_rule_test:
      - {alertname: StraitDiscarding, eval_time: 9m}
      - alertname: StraitDiscarding
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, group: APP, role: replicat}
            exp_annotations:
              summary: APP has discarded changes, so the target differs from the source.
              runbook: List them with strait discards, mend the cause, and apply them with --retry.
