# Example rules for Strait. They expect a scrape job named "strait". Set the thresholds to suit you.
groups:
  - name: strait
    rules:
      - alert: StraitDown
        expr: up{job="strait"} == 0 or absent(up{job="strait"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Strait cannot be scraped, so no other rule can fire.
          runbook: Start Manager, or strait sync. If it runs, check the token and the certificate. Groups may still be running; see strait status.

      - alert: StraitBlind
        expr: >
          strait_home_readable == 0 or strait_sample_age_seconds > 60
          or strait_group_readable == 0 or strait_group_silent == 1 or strait_trail_silent == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Strait on {{ $labels.instance }} cannot read the state of its groups.
          runbook: Run strait status for the error, and check the disk that holds the home.

      # Looking back keeps this firing while AUTORESTART tries again and again, yet one restart does not fire it:
      # "for" is longer than the look back and AUTORESTART's wait together, which is 2 minutes by default.
      - alert: StraitAbended
        expr: max_over_time(strait_group_state{state="abended"}[2m]) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.group }} has abended."
          runbook: Its page on the dashboard, or strait status, has the error and what to try. After a crash, START is the whole fix.

      - alert: StraitLag
        expr: strait_group_lag_seconds > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} is {{ $value | humanizeDuration }} behind the source."
          runbook: Begin with the first group of the chain that lags. Start it if it is stopped, or else run strait diagnose. Lag is normal during a load.

      # Markers move a checkpoint every 5 seconds, so an idle source does not fire this.
      - alert: StraitStalled
        expr: >
          time() - strait_group_last_progress_timestamp_seconds > 300
          and ignoring (state) strait_group_state{state="running"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.group }} runs, but has not moved for {{ $value | humanizeDuration }}."
          runbook: Run strait diagnose. Look for a stopped group before it, a lock on the target, a lost connection or one very large transaction.

      - alert: StraitSlotGrowing
        expr: strait_source_retained_log_bytes > 5 * 2^30 and delta(strait_source_retained_log_bytes[15m]) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The source keeps {{ $value | humanize1024 }}B of log for {{ $labels.group }}, and it is growing.
          runbook: The source's disk will fill. Start the Extract, give its trail space, or end a long transaction on the source. To give up, run strait teardown.

      - alert: StraitLogLost
        expr: strait_source_log_lost == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The source has discarded log that {{ $labels.group }} has yet to capture.
          runbook: Stop the Extract, run strait reload for every table, then ALTER EXTRACT with BEGIN NOW, and start it.

      - alert: StraitSkipping
        expr: strait_group_skipping == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} is passing over transactions, and applies none."
          runbook: INFO on the group shows up to where. If that is a mistake, stop it, and move it back with ALTER REPLICAT.

      - alert: StraitTrailDisk
        expr: strait_trail_disk_free_bytes / strait_trail_disk_size_bytes < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The disk of trail {{ $labels.trail }} has {{ $value | humanizePercentage }} free.
          runbook: INFO CHAIN shows which reader holds purging back. Start it, check PURGEOLDEXTRACTS, or add space. Never delete trail files by hand.

      - alert: StraitAwaitingSpace
        expr: strait_group_awaiting_space == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.group }} cannot write, as its trail is at its limit or the disk is full."
          runbook: Start the reader that INFO CHAIN names, raise TRAILLIMIT or add space. The group then goes on by itself.

      - alert: StraitLinkDown
        expr: strait_link_connected == 0 and ignoring (host, state) strait_group_state{state="running"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} cannot deliver its trail."
          runbook: INFO on the group says why. Check the network, the remote Manager and the pairing.

      - alert: StraitDiscarding
        expr: increase(strait_discards_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} has discarded changes, so the target differs from the source."
          runbook: List them with strait discards, mend the cause, and apply them with --retry.
