name: Retrial
description: Audit an agent's retry layer against injected faults.
branding: {icon: repeat, color: red}

inputs:
  command:
    description: The agent's program and arguments, quoted as in bash. Empty if retrial.yaml sets them.
    default: ""
  flags:
    description: Additional flags for `retrial audit`, such as `--all-checks` or `--shard 1/4`.
    default: ""
  working-directory:
    description: The agent's working directory, which contains retrial.yaml.
    default: .
  out:
    description: The output directory, relative to `working-directory`.
    default: retrial-out
  artifact:
    description: The artifact name for the output directory. Empty disables the upload.
    default: retrial

outputs:
  verdict:
    description: "`pass`, `fail`, `inconclusive`, or `error` if the audit could not run."
    value: ${{ steps.audit.outputs.verdict }}
  evidence:
    description: The absolute path of the output directory, with the reports and journals.
    value: ${{ steps.audit.outputs.evidence }}

runs:
  using: composite
  steps:
    - name: Detect installed tools
      id: detect
      shell: bash
      run: |
        if command -v retrial; then exit 0; fi
        echo "needs-build=true" >>"$GITHUB_OUTPUT"
        if "$GITHUB_ACTION_PATH/scripts/toolchain" check gcc cmake 2>/dev/null; then exit 0; fi
        echo "needs-toolchain=true" >>"$GITHUB_OUTPUT"
        command -v micromamba || echo "needs-micromamba=true" >>"$GITHUB_OUTPUT"

    - name: Install micromamba
      if: steps.detect.outputs.needs-micromamba == 'true'
      uses: mamba-org/setup-micromamba@v3
      with:
        init-shell: none
        generate-run-shell: false
        micromamba-binary-path: ${{ runner.temp }}/retrial-micromamba/micromamba

    # The toolchain is on PATH in this step only, so the agent's environment is unchanged.
    - name: Build Retrial
      if: steps.detect.outputs.needs-build == 'true'
      shell: bash
      env:
        NEEDS_TOOLCHAIN: ${{ steps.detect.outputs.needs-toolchain }}
      run: |
        if [[ $NEEDS_TOOLCHAIN == true ]]; then
          export PATH=$RUNNER_TEMP/retrial-toolchain/bin:$RUNNER_TEMP/retrial-micromamba:$PATH
          unset CXX
          "$GITHUB_ACTION_PATH/scripts/toolchain" install "$RUNNER_TEMP/retrial-toolchain" gcc cmake
        fi
        "$GITHUB_ACTION_PATH/scripts/build"
        echo "$GITHUB_ACTION_PATH/build" >>"$GITHUB_PATH"

    - name: Audit
      id: audit
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        AUDIT_COMMAND: ${{ inputs.command }}
        AUDIT_FLAGS: ${{ inputs.flags }}
        AUDIT_OUT: ${{ inputs.out }}
      run: |
        eval "flags=($AUDIT_FLAGS) command_argv=($AUDIT_COMMAND)"
        status=0
        retrial audit --out "$AUDIT_OUT" "${flags[@]}" \
          ${command_argv[0]+--} "${command_argv[@]}" || status=$?
        case $status in
          0) verdict=pass ;;
          1) verdict=fail ;;
          3) verdict=inconclusive ;;
          *) verdict=error ;;
        esac
        echo "verdict=$verdict" >>"$GITHUB_OUTPUT"
        echo "evidence=$(realpath -m -- "$AUDIT_OUT")" >>"$GITHUB_OUTPUT"
        exit "$status"

    - name: Upload the output directory
      if: always() && inputs.artifact != '' && steps.audit.outputs.verdict && steps.audit.outputs.verdict != 'error'
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.audit.outputs.evidence }}
