-- The body of the function behind an Extract's three event triggers. It keeps the publication in step with
-- the selection, and logs what became of the tables that a statement touched.
DECLARE
  v_context text; v_wording text; v_message jsonb; v_content bytea; v_described json; v_snapshot text; v_table record;
  v_publication oid; v_whole boolean := false; v_classes oid[]; v_objects oid[];
  v_held oid[]; v_touched oid[]; v_members oid[]; v_published oid[];
BEGIN
  IF TG_EVENT <> 'table_rewrite' AND current_setting({unheard}, true) = 'on' THEN
    RETURN;
  END IF;
  -- The text that led here, or NULL if some function keeps it out of sight. It is searched, and never logged.
  GET DIAGNOSTICS v_context = PG_CONTEXT;
  v_wording := CASE WHEN strpos(v_context, E'\n') = 0 THEN current_query()
    WHEN starts_with(split_part(v_context, E'\n', 2), 'SQL statement "') THEN v_context END;

  <<noting>>
  BEGIN
    SELECT oid INTO v_publication FROM pg_publication WHERE pubname = {name};
    IF NOT FOUND THEN
      RETURN;
    ELSIF TG_EVENT = 'table_rewrite' THEN
      IF NOT EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = v_publication AND prrelid = pg_event_trigger_table_rewrite_oid()) THEN
        RETURN;
      END IF;
      -- A semicolon ends the statement only if nothing before it can have quoted it.
      v_message := jsonb_build_object('rewrite', jsonb_build_object('table', pg_event_trigger_table_rewrite_oid()::int8,
        'reason', pg_event_trigger_table_rewrite_reason(), 'using', coalesce(v_wording !~* '\mtype\M' OR v_wording ~* '\mtype\M[^;]*((--|/\*|["''$]).*)?\musing\M', true)));
      EXIT noting;
    ELSIF TG_EVENT = 'sql_drop' THEN
      SELECT jsonb_build_object('dropped', jsonb_agg(jsonb_build_object('oid', objid::int8, 'schema', schema_name, 'name', object_name))) INTO v_message
        FROM pg_event_trigger_dropped_objects() WHERE object_type IN ('table', 'index') AND NOT is_temporary HAVING count(*) > 0;
      v_objects := ARRAY(
        SELECT coalesce(to_regclass(format('%I.%I', address_names[1], address_names[2])), 0)::oid FROM pg_event_trigger_dropped_objects()
          WHERE object_type IN ('table column', 'table constraint', 'default value') AND NOT is_temporary
        UNION -- nothing says whose a dropped index was
        SELECT c.oid FROM pg_publication_rel JOIN pg_class c ON c.oid = prrelid
          WHERE v_message IS NOT NULL AND prpubid = v_publication AND relreplident = 'i' AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisreplident));
      v_classes := array_fill('pg_class'::regclass::oid, ARRAY[cardinality(v_objects)]);
    ELSE
      SELECT array_agg(classid), array_agg(objid), bool_or(TG_TAG = 'COMMENT' AND classid = 'pg_proc'::regclass AND objid = to_regprocedure({function_name})) IS TRUE
        INTO v_classes, v_objects, v_whole FROM pg_event_trigger_ddl_commands()
        WHERE objid IS NOT NULL AND schema_name IS DISTINCT FROM 'pg_temp' AND (classid <> 'pg_namespace'::regclass OR TG_TAG = 'ALTER SCHEMA');
    END IF;
    IF v_whole THEN
      v_touched := ARRAY(SELECT oid FROM pg_class WHERE relkind IN ('r', 'p') AND relpersistence <> 't');
      v_message := jsonb_build_object('whole', true, 'existing', v_touched::int8[]);
    ELSIF cardinality(v_objects) > 0 THEN
      v_touched := ARRAY(
        WITH RECURSIVE reached(class, id) AS (
          SELECT * FROM unnest(v_classes, v_objects)
          UNION SELECT step.* FROM reached, LATERAL (
            SELECT classid, objid FROM pg_depend WHERE refclassid = class AND refobjid = id AND (
              class IN ('pg_type'::regclass, 'pg_namespace'::regclass, 'pg_collation'::regclass)
              OR class = 'pg_class'::regclass AND EXISTS (SELECT FROM pg_class WHERE oid = id AND relkind IN ('S', 'c')))
            UNION ALL SELECT refclassid, refobjid FROM pg_depend WHERE classid = class AND objid = id AND deptype IN ('a', 'i')
              AND (refclassid = 'pg_class'::regclass AND class <> 'pg_type'::regclass OR refclassid = 'pg_type'::regclass AND class <> refclassid)
              AND class IN ('pg_class'::regclass, 'pg_constraint'::regclass, 'pg_attrdef'::regclass)
              AND NOT EXISTS (SELECT FROM pg_class WHERE class = 'pg_class'::regclass AND oid = id AND relkind IN ('r', 'p', 'f'))
            UNION ALL SELECT class, indrelid FROM pg_index WHERE class = 'pg_class'::regclass AND indexrelid = id
            UNION ALL SELECT class, inhrelid FROM pg_inherits WHERE class = 'pg_class'::regclass AND inhparent = id) step)
        SELECT oid FROM pg_class WHERE oid = ANY (ARRAY(SELECT id FROM reached WHERE class = 'pg_class'::regclass)) AND relkind IN ('r', 'p'));
    END IF;
    IF coalesce(cardinality(v_touched), 0) = 0 THEN
      EXIT noting;
    END IF;

    v_held := ARRAY(SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation' AND mode = 'AccessExclusiveLock' AND granted);
    IF TG_TAG = 'ALTER TABLE' AND coalesce(v_wording ~* '\mdetach\M', true) AND EXISTS (SELECT FROM pg_class WHERE oid = ANY (v_touched) AND relkind = 'p') THEN
      -- Nothing says which partition was detached, but it is locked.
      v_touched := v_touched || ARRAY(
        WITH RECURSIVE below(id) AS (
          SELECT oid FROM pg_class WHERE oid = ANY (v_held) AND relkind IN ('r', 'p') AND NOT relispartition
          UNION SELECT inhrelid FROM pg_inherits JOIN below ON inhparent = id)
        TABLE below);
    END IF;

    PERFORM set_config({unheard}, 'on', true);
    v_members := ARRAY(SELECT oid FROM pg_class WHERE oid = ANY (v_touched) AND relkind = 'p' AND relpersistence <> 't');
    FOR v_table IN
      SELECT c.oid, c.oid::regclass::text AS name, c.relreplident AS identity, c.oid = ANY (v_held) AS held, a.carried, a.virtual, k.primary_key, k.named_key,
        EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = v_publication AND prrelid = c.oid) AS published,
        CASE WHEN c.oid = ANY (v_held) THEN EXISTS (SELECT FROM pg_publication p WHERE p.oid <> v_publication AND (puballtables
          OR EXISTS (SELECT FROM pg_get_publication_tables(pubname::text) t WHERE t.relid IN (c.oid, r.oid)))) ELSE true END AS shared,
        (SELECT former FROM {identities} WHERE relid = c.oid AND c.relreplident = 'f') AS former,
        c.relpersistence = 'p' AND {replicable} AND {selected} AS selected
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      JOIN pg_class r ON r.oid = coalesce(pg_partition_root(c.oid)::oid, c.oid) JOIN pg_namespace rn ON rn.oid = r.relnamespace,
      LATERAL (SELECT bool_or(attgenerated = '') IS TRUE AS carried, bool_or(attgenerated = 'v') IS TRUE AS virtual
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a,
      LATERAL (SELECT bool_or(i.indisprimary) IS TRUE AS primary_key, bool_or(i.indisreplident) IS TRUE AS named_key FROM {keys}) k
      WHERE c.oid = ANY (v_touched) AND c.relkind = 'r' ORDER BY c.oid
    LOOP
      CONTINUE WHEN NOT (v_table.selected OR v_table.published);
      v_members := v_members || v_table.oid;
      IF v_table.former IS NULL OR v_table.held AND TG_TAG = 'ALTER TABLE' AND v_wording ~* '\mreplica\s+identity\s+full\M' THEN
        DELETE FROM {identities} WHERE relid = v_table.oid; -- the identity is the user's own
        v_table.former := NULL;
      END IF;
      -- FULL with a virtual column makes updates fail, as the lack of a key does.
      IF NOT (v_table.selected AND v_table.carried) OR v_table.virtual AND NOT (
          v_table.primary_key AND (v_table.identity = 'd' OR v_table.former = 'DEFAULT' AND v_table.held AND NOT v_table.shared)
          OR v_table.named_key AND v_table.identity = 'i') IS TRUE THEN
        IF v_table.published THEN
          EXECUTE format('ALTER PUBLICATION %I DROP TABLE ONLY %s', {name}, v_table.name);
        END IF;
        v_table.selected := false;
      END IF;
      IF v_table.held AND NOT v_table.shared AND (v_table.former IS NOT NULL AND NOT v_table.selected OR v_table.former = 'DEFAULT' AND v_table.primary_key) THEN
        EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY %s', v_table.name, CASE v_table.former WHEN 'DEFAULT' THEN 'DEFAULT' ELSE 'NOTHING' END);
        DELETE FROM {identities} WHERE relid = v_table.oid;
      ELSIF v_table.selected AND NOT (v_table.identity = 'f' OR v_table.identity = 'd' AND v_table.primary_key OR v_table.identity = 'i' AND v_table.named_key) THEN
        EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY FULL', v_table.name);
        INSERT INTO {identities} VALUES (v_table.oid, CASE v_table.identity WHEN 'n' THEN 'NOTHING' ELSE 'DEFAULT' END);
      END IF;
      IF v_table.selected AND NOT v_table.published THEN
        EXECUTE format('ALTER PUBLICATION %I ADD TABLE ONLY %s', {name}, v_table.name);
      END IF;
    END LOOP;
    PERFORM set_config({unheard}, 'off', true);
    EXIT noting WHEN cardinality(v_members) = 0;

    -- A failure from here on keeps what was done above for the application's sake.
    BEGIN
      v_members := v_members || ARRAY(SELECT pg_partition_ancestors(unnest(v_members))::oid);
      v_published := ARRAY(SELECT prrelid FROM pg_publication_rel WHERE prpubid = v_publication);
      SELECT ({describe}), pg_current_snapshot()::text INTO v_described, v_snapshot;
      v_message := coalesce(v_message, '{}') || jsonb_build_object('tables', v_described, 'snapshot', v_snapshot,
        'former', (SELECT jsonb_object_agg(relid::text, former) FROM {identities} WHERE relid = ANY (v_members)),
        'empty', ARRAY(SELECT id::int8 FROM unnest(v_members) id WHERE CASE WHEN id = ANY (v_held) THEN pg_relation_size(id) = 0 END));
    EXCEPTION WHEN OTHERS THEN
      IF v_whole THEN
        RAISE;
      END IF;
      v_message := coalesce(v_message, '{}') || jsonb_build_object('failure', jsonb_build_object('code', SQLSTATE, 'text', SQLERRM, 'tables', v_members::int8[]));
    END;
  EXCEPTION WHEN OTHERS THEN
    IF v_whole THEN -- the statement is Extract's own
      RAISE;
    END IF;
    v_message := coalesce(v_message, '{}') || jsonb_build_object('failure', jsonb_build_object('code', SQLSTATE, 'text', SQLERRM, 'tables', v_touched::int8[]));
  END;
  IF v_message IS NULL THEN
    RETURN;
  END IF;

  BEGIN
    -- A streamed message does not say which subtransaction wrote it. That is the youngest with a lock on its own ID.
    v_content := convert_to(concat_ws(' ', {format}, pg_current_xact_id(),
      (SELECT transactionid FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'transactionid' AND mode = 'ExclusiveLock' AND granted
        ORDER BY age(transactionid) LIMIT 1), v_message), 'UTF8');
    PERFORM pg_logical_emit_message(true, {prefix}, sha256(outer_key || sha256(inner_key || v_content)) || v_content) FROM {key};
    -- Decoding places a message at its record's end, so it could tie with the next row, and come after that.
    PERFORM pg_logical_emit_message(true, 'strait', '');
  EXCEPTION WHEN OTHERS THEN
    IF v_whole THEN
      RAISE;
    END IF;
    -- Extract finds that the key is gone, or that the catalog is not as it was told.
  END;
END
